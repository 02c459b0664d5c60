// Contexts, and the way of a request to its handler.
#include "testbench/exec/verbs/handlers.h"
#include "testbench/host/memory.h"
#include "testbench/host/process_memory.h"

namespace rnicsim::exec {
namespace verbs {
namespace {

// Keeps a context's objects from being released under a request, which another thread could bring about.
class TableUse {
public:
    explicit TableUse(Table& table) : table_(table) { ++table_.users; }
    ~TableUse() { --table_.users; }
    TableUse(const TableUse&) = delete;
    TableUse& operator=(const TableUse&) = delete;

private:
    Table& table_;
};

int open_device(const Asked& asked, const None& /*arguments*/, Opened& opened) {
    const auto context =
        asked.device.open(asked.process.make_flag(), asked.context ? asked.context->table : nullptr);
    asked.process.hold(context);
    asked.call.give = context->events.fd();
    opened = {context->number, asked.device.ib->num_comp_vectors};
    return 0;
}

int close_device(const Asked& asked, const None& /*arguments*/, None& /*result*/) {
    asked.process.drop(asked.context);
    return 0;
}

int get_async_event(const Asked& asked, const None& /*arguments*/, AsyncEvent& event) {
    const auto next = asked.context->events.pop();
    if (!next) return -EAGAIN;
    if (next->about != nullptr) ++next->about->taken.asynchronous;
    event = next->event;
    return 0;
}

int destroy_object(const Asked& asked, const Kind& kind, EventCounts& taken) {
    return asked.context->table->destroy(asked.subject, kind, taken);
}

}  // namespace

Handlers::Handlers(Service& service) : service_(service) {
    service.on_host([devices = devices_](Host& host, const std::filesystem::path& directory) {
        if (host.device() != nullptr) devices->try_emplace(host.index(), host, directory);
    });
}

int Handlers::serve(Devices& devices, Call& call, Subject subject, bool needs_context,
                    const std::function<int(const Asked&)>& handler) {
    const auto found = devices.find(call.program.host().index());
    if (found == devices.end()) return -ENODEV;
    Device& device = found->second;
    auto& process = call.program.part<Process>();
    process.join(device);
    const Asked asked{call, device, process, device.context(subject.context), subject.object};
    if (!asked.context && (needs_context || subject.context != 0)) return -EINVAL;
    if (!needs_context) return handler(asked);

    process.hold(asked.context);
    Table& table = *asked.context->table;
    const int error = [&] {
        const TableUse use(table);
        const host::Memory::Scope scope(device.memory, process.memory());
        return handler(asked);
    }();
    table.release_if_unused();
    return error;
}

}  // namespace verbs

void add_verbs(Service& service) {
    using namespace verbs;
    Handlers handlers(service);
    handlers.on<OpenDevice>(open_device);
    handlers.on<CloseDevice>(close_device);
    handlers.on<GetAsyncEvent>(get_async_event);
    handlers.on<Destroy>(destroy_object);
    add_queries(handlers);
    add_memory(handlers);
    add_completions(handlers);
    add_queues(handlers);
    add_posting(handlers);
}

}  // namespace rnicsim::exec
