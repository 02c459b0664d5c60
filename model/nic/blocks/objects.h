// What commands create, as the device holds it.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "model/abi/abi.h"
#include "model/nic/blocks/table.h"
#include "model/nic/config/config.h"
#include "model/wire/packet.h"

namespace rnicsim::nic {

struct DoorbellPage : Object {
    wire::PacketPtr push;  // a WQE that is arriving in pieces
    std::uint32_t pushed = 0;
};

// A queue in host memory that the device fills.
struct Ring : Object {
    std::uint64_t base = 0;
    std::uint32_t log_size = 0;
    DoorbellPage* page = nullptr;
    std::uint32_t produced = 0;
    std::uint32_t consumed = 0;
    std::uint32_t origin = 0;  // the index of slot 0's first entry

    bool full() const { return produced - consumed >= 1U << log_size; }
    bool next_phase() const { return ((produced - origin) >> log_size & 1) == 0; }
    std::uint64_t take_slot(std::size_t entry_size) {
        return base + ((produced++ - origin) & ((1U << log_size) - 1)) * entry_size;
    }
    // False if software claims entries that were never made.
    bool consume_to(std::uint32_t consumer) {
        if (consumer - consumed > produced - consumed) return false;
        consumed = consumer;
        return true;
    }
};

struct Eq : Ring {
    std::uint32_t vector = 0;
    std::uint32_t landed = 0;  // entries that have reached memory
    bool armed = true;
};

struct Cq : Ring {
    Eq* eq = nullptr;
    Eq* async_eq = nullptr;
    abi::CqArm arm = abi::CqArm::unchanged;
    bool solicited_pending = false;  // such an entry has not been consumed; `solicited_end` is past it
    std::uint32_t solicited_end = 0;
    std::uint32_t announced = 0;  // `produced` at the last event
    bool overflowed = false;
    abi::ModerateCq moderation;
    Time event_deadline = never;  // of an event that moderation holds back
};

struct MemoryKey : Object {
    abi::CreateKey spec;
    std::uint32_t key = 0;
    std::uint64_t serial = 0;  // never reused, so the caches need no invalidation
    std::vector<std::uint64_t> pages;
    bool valid = true;
    std::uint64_t max_pages = 0;  // of a fast region

    // A bound window is `spec`'s range and rights, laid over a region from `region_address` on.
    MemoryKey* region = nullptr;
    std::uint64_t region_address = 0;
    std::uint32_t qpn = 0;  // that bound it

    bool window() const {
        return spec.kind() == abi::KeyKind::window_1 || spec.kind() == abi::KeyKind::window_2;
    }
};

// A fetched WQE, read in place.
struct Wqe {
    wire::PacketPtr buffer;
    const std::uint8_t* bytes = nullptr;
    const std::uint8_t* data = nullptr;  // data segments or inline bytes
    std::uint64_t length = 0;
    std::uint32_t sge_count = 0;
    abi::CompletionStatus fault = abi::CompletionStatus::success;
    std::uint8_t service_bytes = 0;  // of the datagram or XRC segment

    abi::SendControl control() const { return abi::load<abi::SendControl>(bytes); }
    template <class Segment>
    Segment service() const {
        return abi::load<Segment>(bytes + abi::SendControl::size);
    }
    // The operation's first segment, and the one behind a remote_segment.
    template <class Segment>
    Segment first() const {
        return abi::load<Segment>(bytes + abi::SendControl::size + service_bytes);
    }
    template <class Segment>
    Segment second() const {
        return abi::load<Segment>(bytes + abi::SendControl::size + service_bytes + abi::RemoteSegment::size);
    }
    abi::DataSegment sge(std::uint32_t i) const {
        return abi::load<abi::DataSegment>(data + i * abi::DataSegment::size);
    }
};

// Indices wrap at 2^32: completed <= started <= requested <= posted.
struct WorkQueue {
    std::uint64_t base = 0;
    std::uint32_t log_size = 0;
    std::uint32_t log_stride = 0;
    Cq* cq = nullptr;

    std::uint32_t posted = 0;
    std::uint32_t requested = 0;  // fetched, or being fetched
    std::uint32_t started = 0;
    std::uint32_t completed = 0;
    sim::Fifo<Wqe> held;  // from `completed` on

    std::uint32_t fetched() const { return completed + held.size(); }
    // Null once it has completed.
    const Wqe* find(std::uint32_t index) const {
        return index - completed < held.size() ? &held[index - completed] : nullptr;
    }
    std::uint64_t slot_address(std::uint32_t index) const {
        return base + (std::uint64_t{index & ((1U << log_size) - 1)} << log_stride);
    }
    // False if that is more than the queue holds.
    bool post_to(std::uint32_t producer) {
        if (producer - posted > (1U << log_size) - (posted - completed)) return false;
        posted = producer;
        return true;
    }
    // How many WQEs to read now, from `requested` on, so that at most `limit` wait on the NIC.
    std::uint32_t next_fetch(std::uint32_t limit) const {
        constexpr std::uint32_t largest_read = 4096;
        const std::uint32_t wanted = posted - requested;
        const std::uint32_t room = limit - std::min(limit, requested - started);
        if (room < std::min(wanted, (limit + 1) / 2)) return 0;  // a batch is cheaper than single WQEs
        const std::uint32_t until_wrap = (1U << log_size) - (requested & ((1U << log_size) - 1));
        return std::min({wanted, room, until_wrap, largest_read >> log_stride});
    }
    void restart_at(std::uint32_t index) {
        posted = requested = started = completed = index;
        held.clear();
    }
};

// Its queue counts a WQE as completed once a QP has claimed it. Only an XRC SRQ's queue has a CQ.
struct Srq : Object {
    WorkQueue queue;
    std::uint32_t pd = 0;
    std::optional<std::uint32_t> xrc_domain;
    DoorbellPage* page = nullptr;
    Eq* async_eq = nullptr;
    std::uint32_t limit = 0;
    bool failed = false;
};

struct Qp : Object {
    // An SRQ's WQE that the incoming message is using.
    struct Claim {
        Ref srq;
        Wqe wqe;
    };

    // The numbers below are kept for the management QPs.
    static constexpr std::uint32_t first_number = 0x11;

    abi::QpType type = abi::QpType::rc;
    abi::QpState state = abi::QpState::reset;
    std::uint32_t pd = 0;
    DoorbellPage* page = nullptr;
    Eq* async_eq = nullptr;
    abi::QpAttributes attributes;
    std::uint32_t ece = 0;  // bits of abi::ece_option in force, set before the transport sees the move to rtr
    WorkQueue send;
    WorkQueue recv;
    Srq* srq = nullptr;
    std::optional<Claim> claim;
    bool management = false;

    std::uint32_t number() const { return ref.index + first_number; }
    std::uint32_t wire_number() const { return management ? abi::management_qpn : number(); }
    bool failed() const { return state == abi::QpState::error; }
    bool flushes(const WorkQueue& queue) const {
        return failed() || (state == abi::QpState::sqe && &queue == &send);
    }
    bool shares_receives() const { return srq != nullptr || type == abi::QpType::xrc_target; }
};

struct Objects {
    static constexpr std::uint32_t max_eqs = 256;

    explicit Objects(const Config& config)
        : cqs(config.max_cqs), keys(config.max_keys), qps(config.max_qps), srqs(config.max_srqs) {}

    Qp* qp(std::uint32_t number) const { return qps.find(number - Qp::first_number); }
    Qp* management_qp(std::uint32_t port) const { return qp(management_qps[port]); }
    // A key is its place in the table, counted from 1, and a byte that changes with each reuse.
    MemoryKey* key_slot(std::uint32_t key) const { return keys.find((key >> 8) - 1); }
    MemoryKey* key(std::uint32_t key) const {
        MemoryKey* found = key_slot(key);
        return found != nullptr && found->key == key ? found : nullptr;
    }

    Table<DoorbellPage> pages{abi::doorbell_pages};
    Table<Eq> eqs{max_eqs};
    Table<Cq> cqs;
    Table<MemoryKey> keys;
    Table<Qp> qps;
    Table<Srq> srqs;
    std::array<std::uint32_t, abi::max_ports> management_qps{};  // their own numbers, or 0
    std::map<wire::Gid, std::vector<Qp*>> groups;  // multicast; a member hears its own port only
};

}  // namespace rnicsim::nic
