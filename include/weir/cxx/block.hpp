/* A block type made from a function object. See edit::define(). */
#ifndef WEIR_CXX_BLOCK_HPP
#define WEIR_CXX_BLOCK_HPP

#include <weir/cxx/base.hpp>

namespace weir::detail
{

template <class In, class Out, class Function> class definition
{
    static constexpr bool takes_spans = std::is_invocable_v<Function &, span<const In>, span<Out>>;
    static_assert(type_of<In> != WEIR_NO_TYPE && type_of<In> != WEIR_EVENT &&
                      type_of<Out> != WEIR_NO_TYPE && type_of<Out> != WEIR_EVENT,
                  "a block made from a function takes and gives numbers of Weir's types");
    static_assert(std::is_copy_constructible_v<Function>,
                  "each block needs a copy of the function");

public:
    definition(std::string name, std::string doc, Function function)
        : name_(std::move(name)), doc_(std::move(doc)), function_(std::move(function))
    {
        type.abi = WEIR_ABI;
        type.name = name_.c_str();
        type.doc = doc_.c_str();
        type.size = sizeof(instance);
        type.flags = WEIR_ANY_TYPE;
        type.prepare = prepare;
        type.process = process;
        type.adopt = adopt;
        type.release = release;
        type.user = this;
    }
    definition(const definition &) = delete;
    definition &operator=(const definition &) = delete;

    weir_block_type type{};

private:
    struct instance {
        Function *function;
        size_t width;
    };

    static bool prepare(void *self, weir_setup *setup) noexcept
    {
        const definition *origin = static_cast<const definition *>(setup->user);
        setup->in[0].type = type_of<In>;
        setup->out.type = type_of<Out>;
        try {
            *static_cast<instance *>(self) = { new Function(origin->function_),
                                               size_t{ setup->out.channels } * setup->out.bins };
            return true;
        } catch (const std::exception &thrown) {
            return weir_refuse(setup, "%s", thrown.what());
        } catch (...) {
            return weir_refuse(setup, "copying its function threw an exception");
        }
    }

    static size_t process(void *self, weir_batch *batch) noexcept
    {
        const instance &block = *static_cast<instance *>(self);
        const span<const In> in(static_cast<const In *>(batch->in[0]), batch->count * block.width);
        const span<Out> out(static_cast<Out *>(batch->out), in.size());
        try {
            if constexpr (takes_spans)
                (*block.function)(in, out);
            else
                for (size_t i = 0; i < in.size(); i++)
                    out[i] = (*block.function)(in[i]);
            return batch->count;
        } catch (const std::exception &thrown) {
            return weir_fail(batch, "%s", thrown.what());
        } catch (...) {
            return weir_fail(batch, "its function threw an exception");
        }
    }

    static void adopt(void *self, void *previous) noexcept
    {
        std::swap(static_cast<instance *>(self)->function,
                  static_cast<instance *>(previous)->function);
    }

    static void release(void *self) noexcept
    {
        delete static_cast<instance *>(self)->function;
    }

    std::string name_, doc_;
    Function function_;
};

} // namespace weir::detail

#endif
