// The driver's objects as programs hold them, which is what uverbs keeps in Linux.
// No destructor here uses the driver.
#pragma once

#include <rnicsim/rdma/handles.h>

#include <map>
#include <memory>
#include <vector>

#include "testbench/exec/verbs/event_queue.h"
#include "testbench/exec/verbs/messages.h"

namespace rnicsim::exec::verbs {

class Device;
class Process;
struct Context;

// Calls that block give 0 or a negative errno, as the driver does.
struct Object {
    explicit Object(Kind its_kind) : kind(its_kind) {}
    virtual ~Object() = default;
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;

    virtual int destroy() = 0;
    // As destroy(), when nobody is left to tidy up first.
    virtual void abandon() { destroy(); }
    // Queues an asynchronous event on the context that made the object.
    void report(ib_event_type type);

    const Kind kind;
    std::weak_ptr<Context> context;
    std::uint64_t cookie = 0;
    EventCounts taken{};
};

template <Kind its_kind, class Ib>
struct Holder : Object {
    static constexpr Kind wanted = its_kind;
    Holder() : Object(its_kind) {}

    Ib* ib = nullptr;
};

template <Kind its_kind, class Ib, int (*end)(Ib*)>
struct Plain final : Holder<its_kind, Ib> {
    int destroy() override { return end(this->ib); }
};

using Pd = Plain<Kind::pd, ib_pd, ib_dealloc_pd>;
using Mr = Plain<Kind::mr, ib_mr, ib_dereg_mr>;
using Mw = Plain<Kind::mw, ib_mw, ib_dealloc_mw>;
using Dm = Plain<Kind::dm, ib_dm, ib_free_dm>;
using Ah = Plain<Kind::ah, ib_ah, detail::destroy_ah>;

struct Cq;

struct Channel final : Object {
    static constexpr Kind wanted = Kind::channel;
    explicit Channel(SharedFlag flag) : Object(wanted), events(std::move(flag)) {}
    int destroy() override { return users == 0 ? 0 : -EBUSY; }

    EventQueue<Cq*> events;
    unsigned users = 0;
};

struct Cq final : Holder<Kind::cq, ib_cq> {
    explicit Cq(Device& owner) : device(owner) {}
    int destroy() override;

    Device& device;
    std::shared_ptr<Channel> channel;
    std::vector<Process*> spinners;  // who found it empty
};

struct Qp;

// An XRC target can be opened more than once, and lasts until its last handle has gone.
struct SharedQp {
    ib_qp* ib = nullptr;
    std::vector<Qp*> handles;
    std::vector<ib_gid> groups;
};

// Likewise a domain.
struct SharedXrcd {
    ib_xrcd* ib = nullptr;
    unsigned handles = 0;
    std::map<u32, std::weak_ptr<SharedQp>> targets;
};

struct Xrcd final : Holder<Kind::xrcd, ib_xrcd> {
    int destroy() override;

    std::shared_ptr<SharedXrcd> shared;
    unsigned users = 0;
};

struct Srq final : Holder<Kind::srq, ib_srq> {
    int destroy() override;

    std::shared_ptr<Xrcd> xrcd;
};

struct Qp final : Holder<Kind::qp, ib_qp> {
    int destroy() override;
    void abandon() override;

    std::shared_ptr<SharedQp> shared;
    std::shared_ptr<Xrcd> xrcd;
};

// The objects of a context, and of those that were imported from it.
class Table {
public:
    Handle add(std::shared_ptr<Object> object);
    // Null if there is none of that kind.
    std::shared_ptr<Object> find(Handle handle, Kind kind) const;
    template <class T>
    std::shared_ptr<T> find(Handle handle) const {
        return std::static_pointer_cast<T>(find(handle, T::wanted));
    }
    ib_qp* find_qp(u32 qp_num) const;

    // Both block.
    int destroy(Handle handle, Kind kind, EventCounts& taken);
    void release_if_unused();

    unsigned users = 0;  // open contexts, and requests under way

private:
    std::map<Handle, std::shared_ptr<Object>> objects_;
    Handle last_ = 0;
};

// It lasts until the last process that has used it closes it or ends.
struct Context {
    struct Event {
        AsyncEvent event;
        Object* about;  // null for a port or the device
    };

    u32 number;
    std::shared_ptr<Table> table;
    EventQueue<Event> events;
    unsigned processes = 0;
};

}  // namespace rnicsim::exec::verbs
