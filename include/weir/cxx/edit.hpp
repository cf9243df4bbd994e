/* Transactions on the graph. <weir/edit.h> says what each operation does. */
#ifndef WEIR_CXX_EDIT_HPP
#define WEIR_CXX_EDIT_HPP

#include <map>
#include <vector>
#include <weir/cxx/block.hpp>

namespace weir
{

/* A setting's value, which owns its text or numbers. The default value restores a default. */
class value
{
public:
    value() = default;
    template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
    value(Number number)
        : kind_(std::is_same_v<Number, bool> ? WEIR_VALUE_BOOLEAN : WEIR_VALUE_NUMBER),
          number_(static_cast<double>(number))
    {
    }
    value(const char *text) : kind_(WEIR_VALUE_TEXT), text_(text)
    {
    }
    value(std::string text) : kind_(WEIR_VALUE_TEXT), text_(std::move(text))
    {
    }
    value(std::initializer_list<double> numbers) : kind_(WEIR_VALUE_LIST), numbers_(numbers)
    {
    }
    /* With `columns`, a table stored row by row. */
    value(std::vector<double> numbers, size_t columns = 0)
        : kind_(WEIR_VALUE_LIST), numbers_(std::move(numbers)), columns_(columns)
    {
    }

    /* Borrows from this object. */
    weir_value get() const noexcept
    {
        const char *text = kind_ == WEIR_VALUE_TEXT ? text_.c_str() : nullptr;
        return { kind_, number_, 0, text, { numbers_.data(), numbers_.size(), columns_ } };
    }

private:
    weir_value_kind kind_ = WEIR_VALUE_NONE;
    double number_ = 0;
    std::string text_;
    std::vector<double> numbers_;
    size_t columns_ = 0;
};

using settings = std::map<std::string, value>;
using receipt = detail::owned<weir_receipt, weir_receipt_free>;

/* An edit that is destroyed before its commit is aborted. It must not outlive its engine.
 * Whatever makes a stream or a block returns its name or address. */
class edit
{
    using text = const std::string &;

public:
    explicit edit(weir_engine *owner) : handle_(detail::call(weir_edit_begin, owner))
    {
    }
    weir_edit *get() const
    {
        return detail::alive(handle_, "the edit was committed or moved from");
    }

    std::string record(weir_verb verb, text target, const char *type, const settings &given = {})
    {
        std::vector<weir_setting> list;
        for (const auto &[name, setting] : given)
            list.push_back({ name.c_str(), setting.get() });
        list.emplace_back();
        const weir_operation operation{ verb, target.c_str(), type, list.data(), nullptr };
        return detail::call(weir_edit_record, get(), &operation);
    }
    std::string stream(text name, const settings &options = {})
    {
        return record(WEIR_STREAM, name, nullptr, options);
    }
    std::string add(text point, text type, const settings &given = {})
    {
        return record(WEIR_ADD, point, type.c_str(), given);
    }
    std::string insert_before(text block, text type, const settings &given = {})
    {
        return record(WEIR_INSERT_BEFORE, block, type.c_str(), given);
    }
    std::string insert_after(text block, text type, const settings &given = {})
    {
        return record(WEIR_INSERT_AFTER, block, type.c_str(), given);
    }
    void replace(text block, text type, const settings &given = {})
    {
        record(WEIR_REPLACE, block, type.c_str(), given);
    }
    void connect(text block, text point)
    {
        record(WEIR_SET, block, nullptr, { { "input", point } });
    }
    void remove(text block_or_stream)
    {
        record(WEIR_REMOVE, block_or_stream, nullptr);
    }
    void set(text variable, const value &setting)
    {
        detail::call(weir_edit_set, get(), variable.c_str(), setting.get(), nullptr);
    }
    void at(double time)
    {
        detail::call(weir_edit_at, get(), time, nullptr);
    }
    void plugin(text path)
    {
        detail::call(weir_edit_plugin, get(), path.c_str());
    }

    /* Defines a block type that keeps its input's rate and channels, from `Out function(In value)`
     * or `void function(span<const In> in, span<Out> out)`. The input is converted to In. Each
     * block has its own copy of the function, which runs on a worker; if it throws, that block
     * fails. */
    template <class In = float, class Out = In, class Function>
    void define(text name, Function function, text doc = "A function of the host's.")
    {
        using definition = detail::definition<In, Out, Function>;
        weir_edit *open = get();
        definition *made = new definition(name, doc, std::move(function));
        const auto release = [](void *owner) noexcept { delete static_cast<definition *>(owner); };
        detail::call(weir_edit_define, open, &made->type, +release, made);
    }

    /* Returns the edit's number, for engine::landed(). */
    uint64_t commit()
    {
        get();
        return detail::call(weir_edit_commit, handle_.release());
    }

private:
    detail::owned<weir_edit, weir_edit_abort> handle_;
};

} // namespace weir

#endif
