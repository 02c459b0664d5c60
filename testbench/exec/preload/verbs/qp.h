#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "testbench/exec/preload/verbs/objects.h"

namespace rnicsim::preload::verbs {

// What the ibv_wr_* calls have built since ibv_wr_start.
struct Batch {
    struct Request {
        ibv_send_wr wr;
        std::vector<ibv_sge> sges;
        std::vector<std::uint8_t> data;  // inline, which the program may change at once
    };

    std::mutex building;
    std::deque<Request> requests;
    int error = 0;
};

struct Qp : ibv_qp_ex {
    static Qp& of(ibv_qp* qp) { return *static_cast<Qp*>(reinterpret_cast<ibv_qp_ex*>(qp)); }

    bool signal_all = false;
    std::uint32_t max_inline_data = 0;
    std::unique_ptr<Batch> batch;  // null unless it was made with send_ops_flags
};

// Gives the QP its ibv_wr_* calls. False if its type lacks one of those operations.
bool extend(Qp& qp, ibv_qp_type type, std::uint64_t send_ops_flags);

// Posts the whole list or nothing.
int post_whole(ibv_qp* qp, ibv_send_wr* wr);

}  // namespace rnicsim::preload::verbs
