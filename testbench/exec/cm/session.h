// One process's event channels and ids.
#pragma once

#include <rnicsim/rdma/rdma_cm.h>

#include <deque>
#include <map>

#include "testbench/exec/cm/messages.h"
#include "testbench/exec/program.h"

namespace rnicsim::exec::ucm {

// Results are 0 or a negative errno.
class Session final : public ProgramPart {
public:
    struct Id {
        Session& session;
        Handle handle = 0;
        Handle channel = 0;
        rdma_cm_id* cm = nullptr;  // null once its device has gone
        int backlog = 0;           // how many more requests may wait
        // As in Linux, a request's id gets no events before it is accepted.
        bool heard = true;
    };

    explicit Session(Program& program) : program_(program) {}

    Program& program() const { return program_; }
    void release() override;
    // A connection ends while its QP still exists.
    int rank() const override { return 1; }

    Handle open_channel(int& descriptor);
    int close_channel(Handle channel);
    int take_event(Handle channel, Event& event, Route& route);
    void drop_events_of_group(const Id& id, std::uint64_t group);

    int create_id(Handle channel, rdma_ucm_port_space space, ib_qp_type type, Handle& made);
    int destroy_id(Handle handle);
    int migrate(Handle handle, Handle channel);
    // Null if there is none. Another thread may destroy it during any call that blocks.
    Id* find(Handle handle);

private:
    struct Channel {
        explicit Channel(Program& program) : flag(program) {}

        Flag flag;
        std::deque<Event> events;
    };

    static int on_event(rdma_cm_id* cm, rdma_cm_event* event);
    Handle next_handle();
    Id& add_id(Handle channel, rdma_cm_id& cm);
    void put(Handle channel, const Event& event);
    template <class Wanted>
    std::deque<Event> withdraw(Handle channel, const Wanted& wanted);

    Program& program_;
    std::map<Handle, Channel> channels_;
    std::map<Handle, Id> ids_;
    std::uint32_t made_ = 0;
};

}  // namespace rnicsim::exec::ucm
