#include "testbench/host/connect_cm.h"

#include <rnicsim/rdma/ece.h>
#include <rnicsim/rdma/ib_sa.h>

#include "cm/rdma/id.h"
#include "driver_api/core/route.h"

namespace rnicsim::host {
namespace {

constexpr unsigned long resolve_timeout_ms = 2000;
constexpr unsigned priority_shift = 5;

// An id's handler once nobody waits for it.
int until_the_end(rdma_cm_id* /*id*/, rdma_cm_event* event) {
    return event->event == RDMA_CM_EVENT_DISCONNECTED || event->event == RDMA_CM_EVENT_DEVICE_REMOVAL ? 1 : 0;
}

// Otherwise the id would hold its port and GID, and its peer would take the QP's next request for a stale
// one.
void end_with_qp(rdma_cm_id* id, ib_qp* qp) {
    const auto& own = *static_cast<cm::Id*>(id);
    static_cast<core::Qp*>(qp)->on_end = [space = own.net, number = own.number] {
        const auto found = space->ids.find(number);
        if (found != space->ids.end() && found->second->state != cm::State::destroying)
            rdma_destroy_id(found->second);
    };
}

// One thread plays both sides, so their events meet here.
class Handshake {
public:
    Handshake(const CmEnd& active, const CmEnd& passive, const ConnectOptions& options)
        : active_{active},
          passive_{passive},
          options_(options),
          platform_(active.end.host.platform()),
          iwarp_(rdma_protocol_iwarp(active.end.qp->device, active.end.port)),
          datagrams_(active.end.qp->qp_type == IB_QPT_UD) {}
    Handshake(const Handshake&) = delete;
    Handshake& operator=(const Handshake&) = delete;

    ~Handshake() {
        for (rdma_cm_id* id : {listener_, active_.id, passive_.id}) {
            if (id != nullptr) id->event_handler = until_the_end;
        }
    }

    int run() {
        int error = listen();
        if (error == 0) error = resolve();
        if (error == 0) error = request();
        if (error == 0) error = accept();
        if (error == 0) error = conclude();
        discard(listener_);
        if (error != 0 || datagrams_) {
            discard(active_.id);
            discard(passive_.id);
        } else if (!iwarp_) {
            end_with_qp(active_.id, active_.qp());
            end_with_qp(passive_.id, passive_.qp());
        }
        return error;
    }

private:
    struct Side {
        const CmEnd& given;
        rdma_cm_id* id = nullptr;
        unsigned seen = 0;  // a bit for each kind of event

        ib_qp* qp() const { return given.end.qp; }
    };

    static void discard(rdma_cm_id*& id) {
        rdma_destroy_id(id);
        id = nullptr;
    }

    static int on_event(rdma_cm_id* id, rdma_cm_event* event) {
        return static_cast<Handshake*>(id->context)->note(*id, *event);
    }

    int note(rdma_cm_id& id, const rdma_cm_event& event) {
        if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
            if (passive_.id != nullptr) {
                // A SIDR_REP is not remembered, so the client of a lost one comes as a new request.
                rdma_conn_param param = parameters(passive_);
                if (datagrams_) rdma_accept(&id, &param);
                return -EBUSY;
            }
            passive_.id = &id;
        }
        (&id == active_.id ? active_ : passive_).seen |= 1U << event.event;
        if (error_ == 0 && event.status != 0) error_ = event.status < 0 ? event.status : -ECONNREFUSED;
        if (error_ == 0 && event.event == RDMA_CM_EVENT_DISCONNECTED) error_ = -ECONNRESET;
        if (error_ == 0 && event.event == RDMA_CM_EVENT_DEVICE_REMOVAL) error_ = -ENODEV;
        platform_.wake(this);
        return 0;
    }

    int await(const Side& side, rdma_cm_event_type event) {
        while (error_ == 0 && (side.seen & 1U << event) == 0) {
            if (!platform_.wait(this, never, "the connection manager")) return -EINTR;
        }
        return error_;
    }

    static SocketAddress address_of(const wire::Gid& address, const CmEnd& on, u16 port) {
        core::Endpoint endpoint{address, port};
        const net_device* ndev = core::netdev_with(on.end.host.driver()->net(), {on.address});
        if (ndev != nullptr && core::is_link_local(address)) endpoint.scope = static_cast<u32>(ndev->ifindex);
        return endpoint.socket_address();
    }

    int open(const Side& side, rdma_cm_id*& id) {
        const ib_qp_type type = side.qp()->qp_type;
        const rdma_ucm_port_space space = type == IB_QPT_RC ? RDMA_PS_TCP
                                          : datagrams_      ? RDMA_PS_UDP
                                                            : RDMA_PS_IB;
        rdma_cm_id* made = rdma_create_id(rdma_dev_net(side.qp()->device), on_event, this, space, type);
        if (IS_ERR(made)) return PTR_ERR_OR_ZERO(made);
        id = made;
        static_cast<cm::Id*>(id)->internal = true;
        if (options_.priority != 0) rdma_set_service_type(id, options_.priority << priority_shift);
        if (!iwarp_ && options_.roce_version == 1) rnic_set_gid_type(id, IB_GID_TYPE_ROCE);
        return 0;
    }

    int listen() {
        int error = open(passive_, listener_);
        if (error == 0)
            error = rdma_bind_addr(listener_, address_of(passive_.given.address, passive_.given, 0).get());
        return error != 0 ? error : rdma_listen(listener_, 1);
    }

    int resolve() {
        if (const int error = open(active_, active_.id)) return error;
        const ib_qp_type type = active_.qp()->qp_type;
        if (!iwarp_ && (type == IB_QPT_RC || type == IB_QPT_XRC_INI)) {
            if (const int error = rdma_set_ack_timeout(active_.id, options_.timeout)) return error;
        }
        const u16 port = SocketAddress(listener_->route.addr.src_addr).port();
        int error = rdma_resolve_addr(active_.id, address_of(active_.given.address, active_.given, 0).get(),
                                      address_of(passive_.given.address, active_.given, port).get(),
                                      resolve_timeout_ms);
        if (error == 0) error = await(active_, RDMA_CM_EVENT_ADDR_RESOLVED);
        if (error == 0) error = rdma_resolve_route(active_.id, resolve_timeout_ms);
        if (error == 0) error = await(active_, RDMA_CM_EVENT_ROUTE_RESOLVED);
        if (sa_path_rec* path = active_.id->route.path_rec) {
            path->mtu = static_cast<u8>(active_.given.wishes.path_mtu);
            path->sl = options_.priority;
            if (options_.roce_version == 2) path->hop_limit = options_.hop_limit;
        }
        return error;
    }

    rdma_conn_param parameters(const Side& side) const {
        const bool reads = side.qp()->qp_type != IB_QPT_UC;
        return {.responder_resources = reads ? options_.max_rd_atomic : u8{0},
                .initiator_depth = reads ? options_.max_rd_atomic : u8{0},
                .retry_count = options_.retry_count,
                .rnr_retry_count = options_.rnr_retry,
                .srq = side.qp()->srq != nullptr,
                .qp_num = side.qp()->qp_num,
                .qkey = options_.qkey};
    }

    int move(const Side& side, ib_qp_state state) const {
        ib_qp_attr attr{.qp_state = state};
        int mask = 0;
        if (const int error = rdma_init_qp_attr(side.id, &attr, &mask)) return error;
        if (!iwarp_) {
            const ib_qp_attr& wishes = side.given.wishes;
            attr.qp_access_flags = wishes.qp_access_flags;
            attr.timeout = wishes.timeout;
            attr.min_rnr_timer = wishes.min_rnr_timer;
            attr.rate_limit = wishes.rate_limit;
            if (state == IB_QPS_RTS && wishes.rate_limit != 0) mask |= IB_QP_RATE_LIMIT;
        }
        return ib_modify_qp(side.qp(), &attr, mask);
    }

    int bring_up(const Side& side) const {
        int error = move(side, IB_QPS_INIT);
        if (error == 0) error = move(side, IB_QPS_RTR);
        return error != 0 || side.qp()->qp_type == IB_QPT_XRC_TGT ? error : move(side, IB_QPS_RTS);
    }

    // Narrows the QP's ECE to what is wanted and, once the peer has `spoken`, to its options; then tells the
    // id.
    int agree_on_ece(const Side& side, bool spoken) const {
        ibv_ece ece{};
        if (options_.ece == 0) return 0;
        if (const int error = ibv_query_ece(side.qp(), &ece)) return error == EOPNOTSUPP ? 0 : -error;
        ece.options &= options_.ece | ece_version_1;
        if (spoken) {
            ibv_ece remote{};
            if (rdma_get_remote_ece(side.id, &remote) != 0) return -errno;
            ece.options = remote.vendor_id == ece.vendor_id ? ece.options & remote.options : 0;
            if (const int error = ibv_set_ece(side.qp(), &ece)) return -error;
        }
        return rdma_set_local_ece(side.id, &ece) == 0 ? 0 : -errno;
    }

    int request() {
        rdma_conn_param param = parameters(active_);
        int error = datagrams_ ? 0 : agree_on_ece(active_, false);
        if (error == 0 && !datagrams_) error = move(active_, IB_QPS_INIT);
        if (error == 0) error = rdma_connect(active_.id, &param);
        return error != 0 ? error : await(passive_, RDMA_CM_EVENT_CONNECT_REQUEST);
    }

    int accept() {
        rdma_conn_param param = parameters(passive_);
        int error = datagrams_ ? 0 : agree_on_ece(passive_, true);
        if (error == 0 && !datagrams_) error = bring_up(passive_);
        return error != 0 ? error : rdma_accept(passive_.id, &param);
    }

    int conclude() {
        const bool responds = !iwarp_ && !datagrams_;
        int error = await(active_, responds ? RDMA_CM_EVENT_CONNECT_RESPONSE : RDMA_CM_EVENT_ESTABLISHED);
        if (error != 0 || datagrams_) return error;
        error = agree_on_ece(active_, true);
        if (error == 0) error = bring_up(active_);
        if (error == 0 && responds) error = rdma_accept(active_.id, nullptr);
        return error != 0 ? error : await(passive_, RDMA_CM_EVENT_ESTABLISHED);
    }

    Side active_;
    Side passive_;
    const ConnectOptions& options_;
    Platform& platform_;
    bool iwarp_;
    bool datagrams_;
    rdma_cm_id* listener_ = nullptr;
    int error_ = 0;
};

}  // namespace

int connect_through_cm(const CmEnd& active, const CmEnd& passive, const ConnectOptions& options) {
    return Handshake(active, passive, options).run();
}

}  // namespace rnicsim::host
