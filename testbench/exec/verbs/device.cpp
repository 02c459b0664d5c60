#include "testbench/exec/verbs/device.h"

#include <algorithm>

#include "testbench/exec/verbs/lookup.h"
#include "testbench/exec/verbs/sysfs.h"
#include "testbench/host/memory.h"
#include "testbench/host/process_memory.h"

namespace rnicsim::exec::verbs {

Device::Device(Host& its_host, std::filesystem::path directory)
    : host(its_host),
      ib(host.device()),
      memory(dynamic_cast<host::Memory&>(host.platform().address_space())),
      directory_(std::move(directory)) {
    write_sysfs(*ib, directory_);
    listener_ = {{ib, [](ib_event_handler* self,
                         ib_event* event) { static_cast<Listener*>(self)->owner->report(*event); }},
                 this};
    ib_register_event_handler(&listener_);
    memory.on_written = [this] { stir_where([](const Cq& cq) { return !rnic_cq_is_empty(cq.ib); }); };
}

Device::~Device() {
    memory.on_written = nullptr;
    ib_unregister_event_handler(&listener_);
}

std::shared_ptr<Context> Device::open(SharedFlag flag, std::shared_ptr<Table> table) {
    if (!table) table = std::make_shared<Table>();
    ++table->users;
    const u32 number = ++last_context_;
    return contexts_[number] = std::make_shared<Context>(
               Context{number, std::move(table), EventQueue<Context::Event>(std::move(flag))});
}

std::shared_ptr<Context> Device::context(u32 number) const {
    const auto found = contexts_.find(number);
    return found != contexts_.end() ? found->second : nullptr;
}

void Device::close(const Context& context) {
    const std::shared_ptr<Table> table = context.table;
    contexts_.erase(context.number);
    --table->users;
    table->release_if_unused();
}

void Device::await(Cq& cq, Process& process) {
    if (cq.spinners.empty()) awaited_.push_back(&cq);
    if (std::find(cq.spinners.begin(), cq.spinners.end(), &process) == cq.spinners.end())
        cq.spinners.push_back(&process);
}

void Device::stir_where(bool (*due)(const Cq&)) {
    std::erase_if(awaited_, [due](Cq* cq) {
        if (!due(*cq)) return false;
        for (Process* process : cq->spinners) process->program.stir();
        cq->spinners.clear();
        return true;
    });
}

void Device::stir_spinners() {
    stir_where([](const Cq&) { return true; });
}

void Device::forget(const Process& process) {
    std::erase_if(awaited_, [&](Cq* cq) {
        std::erase(cq->spinners, &process);
        return cq->spinners.empty();
    });
}

void Device::report(const ib_event& event) {
    const bool fatal = event.event == IB_EVENT_DEVICE_FATAL;
    if (fatal) {
        stir_spinners();  // the driver has written completions in the device's place
    } else {
        write_sysfs(*ib, directory_);
    }
    const AsyncEvent told{static_cast<ibv_event_type>(event.event), fatal ? 0 : event.element.port_num};
    for (const auto& [number, context] : contexts_) context->events.push({told, nullptr});
}

Process::~Process() {
    abandon();
    for (const auto& each : flags_) {
        if (const SharedFlag flag = each.lock()) flag->reset();
    }
}

void Process::join(Device& device) {
    if (device_ != nullptr) return;
    device_ = &device;
    const auto read = [this](u64 address, std::span<u8> into) { return program.read(address, into); };
    const auto write = [this](u64 address, Bytes data) {
        const bool written = program.write(address, data);
        program.stir();
        return written;
    };
    memory_ = std::make_shared<host::ProcessMemory>(device.memory,
                                                    host::ProcessMemory::Process{program.pid(), read, write});
}

SharedFlag Process::make_flag() {
    std::erase_if(flags_, [](const auto& each) { return each.expired(); });
    auto flag = std::make_shared<std::optional<Flag>>(std::in_place, program);
    flags_.push_back(flag);
    return flag;
}

void Process::hold(const std::shared_ptr<Context>& context) {
    if (std::find(contexts_.begin(), contexts_.end(), context) != contexts_.end()) return;
    contexts_.push_back(context);
    ++context->processes;
}

void Process::drop(std::shared_ptr<Context> context) {
    if (std::erase(contexts_, context) != 0 && --context->processes == 0) device_->close(*context);
}

void Process::abandon() {
    if (memory_) memory_->detach();
}

void Process::release() {
    if (device_ == nullptr) return;
    device_->forget(*this);
    while (!contexts_.empty()) drop(contexts_.front());
}

ib_qp* find_qp(Program& program, std::uint32_t qp_num) {
    for (const auto& context : program.part<Process>().contexts()) {
        if (ib_qp* qp = context->table->find_qp(qp_num)) return qp;
    }
    return nullptr;
}

}  // namespace rnicsim::exec::verbs
