// The core's side of the objects that the verbs hand out.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "driver_api/core/base_device.h"
#include "driver_api/core/mutex.h"
#include "driver_api/core/path.h"
#include "driver_api/core/pin.h"
#include "driver_api/core/pool.h"
#include "driver_api/core/provider.h"

namespace rnicsim {
struct iw_cm_id;
}

namespace rnicsim::core {

class IwarpProvider;

// The objects that one object keeps from being destroyed.
class Uses {
public:
    template <class Private>
    Private* add(Private* object) {
        ++*(counts_.at(size_++) = &object->users);
        return object;
    }
    void release() {
        while (size_ > 0) --*counts_.at(--size_);
    }

private:
    std::array<unsigned*, 4> counts_{};
    std::size_t size_ = 0;
};

template <class Hardware>
struct Object {
    bool live = false;  // false while it is being made or destroyed, and in a tombstone
    u32 number = 0;     // kept for diagnostics about the tombstone
    unsigned users = 0;
    unsigned running_handlers = 0;
    Uses uses;
    Mutex control;
    std::unique_ptr<Hardware> hardware;  // null for what the device need not know of
};

struct Pd : ib_pd, Object<HardwareObject> {
    static constexpr const char* kind = "PD";
};

struct Mr : ib_mr, Object<HardwareObject> {
    static constexpr const char* kind = "MR";
    Region region;              // of a user's region
    std::size_t max_pages = 0;  // of a fast region
    std::vector<u64> pages;
};

struct Mw : ib_mw, Object<HardwareObject> {
    static constexpr const char* kind = "MW";
};

struct Dm : ib_dm, Object<HardwareMemory> {
    static constexpr const char* kind = "DM";
};

struct Ah : ib_ah, Object<HardwareObject> {
    static constexpr const char* kind = "AH";
    rdma_ah_attr attr{};
    GidHandle source;  // what sgid_attr points to
};

struct Xrcd : ib_xrcd, Object<HardwareObject> {
    static constexpr const char* kind = "XRCD";
};

struct Srq : ib_srq, Object<HardwareSrq> {
    static constexpr const char* kind = "SRQ";
    ib_srq_attr attr{};
};

struct Cq : ib_cq, Object<HardwareCq> {
    static constexpr const char* kind = "CQ";
    unsigned resizes = 0;
};

struct Qp : ib_qp, Object<HardwareQp> {
    static constexpr const char* kind = "QP";
    ib_qp_attr attr{};  // as last set or queried
    ib_sig_type signalling = IB_SIGNAL_ALL_WR;
    GidHandle source;  // what av_sgid_attr points to
    std::vector<ib_gid> groups;
    const iw_cm_id* cm_id = nullptr;  // that refers to it
    std::function<void()> on_end;     // called once, when it is destroyed or on RoCE reset; it may block
};

struct Device : BaseDevice {
    using BaseDevice::BaseDevice;

    void destroy_later(std::function<void()> destroy);
    // Blocks until everything given to destroy_later() is done.
    void finish_destroying();

    // The device's one Client of this type, which is made from the device when it is first asked for.
    template <class Kind>
    Kind& client() {
        for (Client* each : clients) {
            if (auto* found = dynamic_cast<Kind*>(each)) return *found;
        }
        return static_cast<Kind&>(add_client(std::make_unique<Kind>(*this)));
    }

    Provider* provider = nullptr;
    IwarpProvider* iwarp = nullptr;  // null on a RoCE device
    bool removed = false;            // from the start of Driver::remove()
    Pool<Pd> pds;
    Pool<Mr> mrs;
    Pool<Mw> mws;
    Pool<Dm> dms;
    Pool<Ah> ahs;
    Pool<Xrcd> xrcds;
    Pool<Cq> cqs;
    Pool<Srq> srqs;
    Pool<Qp> qps;
    u32 next_pd = 1;
    u32 next_xrcd = 1;
    u32 next_ah = 1;
    unsigned doomed_windows = 0;  // given to destroy_later()
    // By bus address and size.
    std::multimap<std::pair<u64, u64>, std::unique_ptr<Pin>> mappings;

private:
    Client& add_client(std::unique_ptr<Client> client);

    Mutex destroying_;
    std::deque<std::function<void()>> doomed_;
    std::vector<std::unique_ptr<Client>> owned_clients_;
};

template <class Public>
Device& device_of(const Public& object) {
    return *static_cast<Device*>(object.device);
}

// The object behind a user's pointer; null if there is none, after a diagnostic if it is stale.
template <class Private, class Public>
Private* checked(Public* handle, const char* call) {
    if (IS_ERR_OR_NULL(handle)) return nullptr;
    auto* object = static_cast<Private*>(handle);
    if (object->live) [[likely]] {
        return object;
    }
    device_of(*object).log.warn("{}: {} {:#x} has been destroyed", call, Private::kind, object->number);
    return nullptr;
}

// Whether an argument is a live object of this device; if not, after a diagnostic.
template <class Private, class Public>
bool belongs(const Device& device, Public* handle, const char* call, const char* argument) {
    if (!IS_ERR_OR_NULL(handle) && handle->device == &device) [[likely]] {
        return checked<Private>(handle, call) != nullptr;
    }
    device.log.warn("{}: {} is no {} of this device", call, argument, Private::kind);
    return false;
}

struct Range {
    const char* field;
    std::int64_t value, min, max;
    bool applies = true;
};

// -EINVAL, and a diagnostic that starts with `who`, for a value that is out of range.
int check_ranges(const Log& log, std::string_view who, std::initializer_list<Range> ranges);
int check_path(const Device& device, std::string_view who, const rdma_ah_attr& path);
int check_access(const Log& log, int access, const char* call);

// The start and the end of a region's creation.
Mr& take_region(Pd& pd, ib_mr_type type);
ib_mr* admit_region(Mr& mr, int outcome);

// Runs one control call on an object at a time.
template <class Private, class Public, class Call>
int exclusively(Public* handle, const char* call, const Call& body) {
    // An object that is being destroyed is refused at once: the destruction may be waiting for this thread.
    if (checked<Private>(handle, call) == nullptr) return -EINVAL;
    const Lock lock(device_of(*handle).platform, static_cast<Private*>(handle)->control,
                    "another thread's call on the same object");
    if (!lock) return -EINTR;
    auto* object = checked<Private>(handle, call);
    return object == nullptr ? -EINVAL : body(*object);
}

// Ends a creation, whose outcome it returns.
template <class Private>
int admit(Private& object, Pool<Private>& pool, int outcome) {
    if (outcome != 0) {
        object.uses.release();
        pool.retire(object);
        return outcome;
    }
    if (object.hardware) object.number = object.hardware->number();
    object.live = true;
    return 0;
}

// Blocks until no handler of the object runs; false if one does not end.
bool wait_for_handlers(Device& device, const unsigned& running);

template <class Private>
int refuse_busy_handler(const Private& object, const char* call) {
    return device_of(object).log.fail(
        -EBUSY, "{}: a handler of {} {:#x} does not return; it must not destroy its own object", call,
        Private::kind, object.number);
}

// Turns the object into a tombstone, unless it is in use or the device refuses.
template <class Private>
int retire(Private& object, Pool<Private>& pool, const char* call) {
    Device& device = device_of(object);
    if (object.users > 0) {
        return device.log.fail(-EBUSY, "{}: {} {:#x} is still in use; destroy what uses it first", call,
                               Private::kind, object.number);
    }
    object.live = false;
    int error = wait_for_handlers(device, object.running_handlers) ? 0 : refuse_busy_handler(object, call);
    if (error == 0 && object.hardware) error = object.hardware->destroy();
    if (error != 0) {
        object.live = true;
        return error;
    }
    object.hardware.reset();
    object.uses.release();
    pool.retire(object);
    return 0;
}

template <class Private, class Public>
int destroy(Public* handle, Pool<Private> Device::*pool, const char* call) {
    return exclusively<Private>(
        handle, call, [&](Private& object) { return retire(object, device_of(object).*pool, call); });
}

// Blocks until the users whose handles have gone are destroyed.
template <class Private, class Public>
void let_users_go(Public* handle) {
    if (!IS_ERR_OR_NULL(handle) && static_cast<Private*>(handle)->users > 0)
        device_of(*handle).finish_destroying();
}

}  // namespace rnicsim::core
