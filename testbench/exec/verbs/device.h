// A host's NIC as its programs share it, and what each process holds of it.
#pragma once

#include <filesystem>

#include "testbench/exec/verbs/objects.h"

namespace rnicsim::host {
class Memory;
class ProcessMemory;
}  // namespace rnicsim::host

namespace rnicsim::exec::verbs {

class Device {
public:
    // In a thread of the host. It keeps `directory` filled with what Linux has in /sys and /dev.
    Device(Host& host, std::filesystem::path directory);
    // After the run, and before the host goes.
    ~Device();
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;

    // `table` is that of the context to import, or null.
    std::shared_ptr<Context> open(SharedFlag flag, std::shared_ptr<Table> table);
    // Null if there is none.
    std::shared_ptr<Context> context(u32 number) const;
    // Blocks.
    void close(const Context& context);

    // Has the process stirred once the CQ holds a completion.
    void await(Cq& cq, Process& process);
    void stir_spinners();
    void forget(const Process& process);

    Host& host;
    ib_device* const ib;
    host::Memory& memory;
    // By the device and inode of their files.
    std::map<std::pair<u64, u64>, std::weak_ptr<SharedXrcd>> xrc_domains;

private:
    struct Listener : ib_event_handler {
        Device* owner;
    };

    void report(const ib_event& event);
    void stir_where(bool (*due)(const Cq&));

    std::filesystem::path directory_;
    Listener listener_{};
    std::map<u32, std::shared_ptr<Context>> contexts_;
    u32 last_context_ = 0;
    std::vector<Cq*> awaited_;
};

class Process final : public ProgramPart {
public:
    explicit Process(Program& its_program) : program(its_program) {}
    ~Process() override;

    // Comes before the calls below.
    void join(Device& device);
    host::ProcessMemory& memory() const { return *memory_; }
    SharedFlag make_flag();
    // A forked child comes to hold its parent's context by using it.
    void hold(const std::shared_ptr<Context>& context);
    // Blocks.
    void drop(std::shared_ptr<Context> context);
    const std::vector<std::shared_ptr<Context>>& contexts() const { return contexts_; }

    void abandon() override;
    void release() override;

    Program& program;

private:
    Device* device_ = nullptr;
    std::shared_ptr<host::ProcessMemory> memory_;
    std::vector<std::shared_ptr<Context>> contexts_;
    std::vector<SharedFlag::weak_type> flags_;
};

}  // namespace rnicsim::exec::verbs
