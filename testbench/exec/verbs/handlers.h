// What all handlers of verbs have in common.
#pragma once

#include "testbench/exec/service.h"
#include "testbench/exec/verbs/device.h"

namespace rnicsim::exec::verbs {

// One request, within its context.
struct Asked {
    // Null if the context has no such object. The driver refuses a null pointer wherever it needs an object.
    template <class T>
    std::shared_ptr<T> find(Handle handle) const {
        return context->table->find<T>(handle);
    }
    template <class T>
    auto* ib(Handle handle) const {
        const std::shared_ptr<T> object = find<T>(handle);
        return object ? object->ib : nullptr;
    }
    template <class T>
    auto* ib() const {
        return ib<T>(subject);
    }

    Handle add(std::shared_ptr<Object> object) const {
        object->context = context;
        return context->table->add(std::move(object));
    }
    // Takes what the driver has made, or returns the error in its place.
    template <class T, class Ib>
    int add(Ib* made, Handle& handle, std::shared_ptr<T> object = std::make_shared<T>()) const {
        if (IS_ERR(made)) return PTR_ERR_OR_ZERO(made);
        object->ib = made;
        handle = add(std::move(object));
        return 0;
    }

    template <class T>
    void append(const T& value) const {
        call.reply_tail.insert(call.reply_tail.end(), bytes_of(value).begin(), bytes_of(value).end());
    }

    Call& call;
    Device& device;
    Process& process;
    std::shared_ptr<Context> context;  // null only for the requests that need none
    Handle subject;
};

class Handlers {
public:
    explicit Handlers(Service& service);

    // The handler gives 0 or a negative errno, and runs in the program's address space.
    template <class M>
    void on(int (*handler)(const Asked&, const typename M::Arguments&, typename M::Result&)) {
        service_.on<M>([devices = devices_, handler](Call& call, const M& message) {
            constexpr bool needs_context = M::op > OpenDevice::op;
            typename M::Reply reply{};
            reply.error = -serve(*devices, call, message.subject, needs_context, [&](const Asked& asked) {
                return handler(asked, message.arguments, reply.result);
            });
            return reply;
        });
    }

private:
    using Devices = std::map<unsigned, Device>;

    static int serve(Devices& devices, Call& call, Subject subject, bool needs_context,
                     const std::function<int(const Asked&)>& handler);

    Service& service_;
    std::shared_ptr<Devices> devices_ = std::make_shared<Devices>();
};

void add_queries(Handlers& handlers);
void add_memory(Handlers& handlers);
void add_completions(Handlers& handlers);
void add_queues(Handlers& handlers);
void add_posting(Handlers& handlers);

}  // namespace rnicsim::exec::verbs
