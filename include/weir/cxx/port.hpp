/* Typed ports. <weir/port.h> says which thread may call what.
 *
 * T is the type of one value. Spans hold values, width() of them to an item; counts are of items.
 */
#ifndef WEIR_CXX_PORT_HPP
#define WEIR_CXX_PORT_HPP

#include <optional>
#include <weir/cxx/base.hpp>

namespace weir
{

class engine;

/* It may outlive its engine. */
template <class T> class port
{
    static_assert(type_of<T> != WEIR_NO_TYPE, "Weir has no such type of value");

public:
    weir_port *get() const
    {
        return detail::alive(handle_, "the port was moved from");
    }
    const weir_format &format() const
    {
        return *weir_port_format(get());
    }
    weir_port_status state() const
    {
        return weir_port_state(get());
    }
    size_t width() const noexcept
    {
        return width_;
    }

protected:
    /* The listener lives here so that it is freed after the port, also by an assignment. */
    struct closer {
        std::shared_ptr<void> listener;
        void operator()(weir_port *opened) const noexcept
        {
            weir_port_close(opened);
        }
    };

    port(weir_port *opened, const std::string &address) : handle_(opened)
    {
        if (format().type != type_of<T>)
            throw error(WEIR_INVALID, address + " carries " + weir_type_name(format().type) +
                                          " values, not " + weir_type_name(type_of<T>));
        width_ = weir_item_size(&format()) / sizeof(T);
    }

    std::unique_ptr<weir_port, closer> handle_;
    size_t width_ = 1;
};

template <class T> class input : public port<T>
{
public:
    /* Returns the items taken. Throws, and takes none, if the last item is incomplete. */
    size_t push(span<const T> values)
    {
        const size_t width = this->width(), items = values.size() / width;
        if (items * width != values.size())
            throw error(WEIR_INVALID, "a push of " + std::to_string(values.size()) +
                                          " values is not whole items of " + std::to_string(width));
        return weir_push(this->get(), values.data(), items);
    }
    /* Room for `items`, or for fewer. */
    span<T> reserve(size_t items)
    {
        void *room = weir_reserve(this->get(), &items);
        return { static_cast<T *>(room), items * this->width() };
    }
    void commit(size_t items)
    {
        weir_commit(this->get(), items);
    }
    void gap(uint64_t items)
    {
        weir_push_gap(this->get(), items);
    }
    uint64_t time(double seconds)
    {
        return weir_push_time(this->get(), seconds);
    }
    bool mark(const char *label, double value = 0)
    {
        return weir_push_mark(this->get(), label, value);
    }
    void end()
    {
        weir_push_end(this->get());
    }

private:
    friend engine;
    input(weir_port *opened, const std::string &address) : port<T>(opened, address)
    {
    }
};

/* False if it holds no item. */
template <class T> struct pulled {
    span<T> values; /* the part of the caller's buffer that was filled */
    size_t count;
    uint64_t first_sample;

    explicit operator bool() const noexcept
    {
        return count;
    }
};

template <class T> class output : public port<T>
{
public:
    pulled<T> pull(span<T> buffer, double timeout = 0)
    {
        const size_t width = this->width();
        if (buffer.size() < width)
            throw error(WEIR_INVALID, "a pull needs room for " + std::to_string(width) + " values");
        uint64_t first = 0;
        const size_t count =
            weir_pull(this->get(), buffer.data(), buffer.size() / width, timeout, &first);
        return { { buffer.data(), count * width }, count, first };
    }
    std::optional<weir_mark> mark()
    {
        weir_mark next;
        return weir_pull_mark(this->get(), &next) ? std::optional(next) : std::nullopt;
    }
    int descriptor()
    {
        weir_error cause;
        const int opened = weir_port_descriptor(this->get(), &cause);
        if (opened < 0)
            throw error(cause.code, cause.message);
        return opened;
    }

    /* `function(span<const T> values, uint64_t first_sample)` runs on a worker until the port is
     * destroyed. What it throws comes out of engine::rethrow(). */
    template <class Function> void listen(Function function)
    {
        struct listener {
            Function function;
            size_t width;
            std::shared_ptr<detail::mailbox> mailbox;
        };
        const auto deliver = [](void *user, const void *items, size_t count,
                                uint64_t first_sample) noexcept {
            listener &self = *static_cast<listener *>(user);
            const span<const T> values(static_cast<const T *>(items), count * self.width);
            self.mailbox->guard([&] { self.function(values, first_sample); });
        };
        auto kept =
            std::make_shared<listener>(listener{ std::move(function), this->width(), mailbox_ });
        if (!weir_listen(this->get(), deliver, kept.get()))
            throw error(WEIR_CONFLICT, "the port has a listener already, or its block has gone");
        this->handle_.get_deleter().listener = std::move(kept);
    }

private:
    friend engine;
    output(weir_port *opened, const std::string &address, std::shared_ptr<detail::mailbox> mailbox)
        : port<T>(opened, address), mailbox_(std::move(mailbox))
    {
    }

    std::shared_ptr<detail::mailbox> mailbox_;
};

} // namespace weir

#endif
