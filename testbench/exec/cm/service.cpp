// The handlers of the preloaded librdmacm's requests.
#include "testbench/exec/service.h"

#include <rnicsim/driver.h>
#include <rnicsim/rdma/ib_cm.h>

#include "driver_api/core/route.h"
#include "model/sim/block.h"
#include "testbench/exec/cm/session.h"
#include "testbench/exec/cm/translate.h"
#include "testbench/exec/verbs/convert.h"

namespace rnicsim::exec {
namespace ucm {
namespace {

// Linux's default for net.rdma_ucm.max_backlog.
constexpr int most_backlog = 1024;

sockaddr* as_address(sockaddr_storage& storage) { return reinterpret_cast<sockaddr*>(&storage); }

// The body fills in the rest of the reply, and returns 0 or a negative errno.
template <Request R, class Body>
void on_session(Service& service, Body body) {
    service.on<R>([body](Call& call, R request) {
        typename R::Reply reply{};
        reply.error = -body(call.program.part<Session>(), request, reply);
        return reply;
    });
}

template <Request R, class Body>
void on_id(Service& service, Body body) {
    on_session<R>(service, [body](Session& session, R& request, typename R::Reply& reply) {
        Session::Id* id = session.find(request.id);
        if (id == nullptr) return -ENOENT;
        rdma_cm_id* cm = id->cm;
        if (cm == nullptr) return -ENXIO;
        const int error = body(*id, request, reply);
        if constexpr (std::is_same_v<typename R::Reply, Routed>) {
            if (error == 0) reply.route = route_of(*cm);
        }
        return error;
    });
}

void add_lifetimes(Service& service) {
    service.on<OpenChannel>([](Call& call, const OpenChannel&) {
        return Made{{0}, call.program.part<Session>().open_channel(call.give)};
    });
    on_session<CloseChannel>(service, [](Session& session, const CloseChannel& request, Outcome&) {
        return session.close_channel(request.channel);
    });
    on_session<TakeEvent>(service, [](Session& session, const TakeEvent& request, Taken& reply) {
        return session.take_event(request.channel, reply.event, reply.route);
    });
    on_session<CreateId>(service, [](Session& session, const CreateId& request, Made& reply) {
        const auto space = static_cast<rdma_ucm_port_space>(request.port_space);
        const auto type = space == RDMA_PS_IB    ? static_cast<ib_qp_type>(request.qp_type)
                          : space == RDMA_PS_TCP ? IB_QPT_RC
                                                 : IB_QPT_UD;
        if (type == IB_QPT_UD && space != RDMA_PS_IB && space != RDMA_PS_UDP && space != RDMA_PS_IPOIB)
            return -EINVAL;
        return session.create_id(request.channel, space, type, reply.handle);
    });
    on_session<DestroyId>(service, [](Session& session, const DestroyId& request, Outcome&) {
        return session.destroy_id(request.id);
    });
    on_session<Migrate>(service, [](Session& session, const Migrate& request, Outcome&) {
        return session.migrate(request.id, request.channel);
    });
}

int set_option(Session::Id& id, const SetOption& request, Outcome& /*reply*/) {
    switch (request.option) {
        case Option::type_of_service:
            rdma_set_service_type(id.cm, request.value);
            return 0;
        case Option::reuse_address:
            return rdma_set_reuseaddr(id.cm, request.value);
        case Option::one_family:
            return rdma_set_afonly(id.cm, request.value);
        case Option::ack_timeout:
            return rdma_set_ack_timeout(id.cm, static_cast<u8>(request.value));
    }
    return -ENOSYS;
}

Listed get_address(Call& call, const GetAddress& request) {
    unsigned position = 0;
    for (const net_device* ndev : call.program.host().driver()->net().netdevs()) {
        for (const IpAddress& address : ndev->addresses) {
            if (position++ != request.position) continue;
            const u32 scope = core::is_link_local(address) ? static_cast<u32>(ndev->ifindex) : 0;
            InterfaceAddress entry{.index = ndev->ifindex,
                                   .up = ndev->up,
                                   .running = ndev->up && ndev->carrier,
                                   .address = core::Endpoint{address, 0, scope}.socket_address()};
            ndev->name.copy(entry.name.data(), entry.name.size() - 1);
            return {{0}, entry};
        }
    }
    return {{ENOENT}};
}

void add_addresses(Service& service) {
    service.on<GetAddress>(get_address);
    on_id<SetOption>(service, set_option);
    on_id<Bind>(service, [](Session::Id& id, Bind& request, Routed&) {
        return rdma_bind_addr(id.cm, as_address(request.address));
    });
    on_id<ResolveAddress>(service, [](Session::Id& id, ResolveAddress& request, Outcome&) {
        return rdma_resolve_addr(id.cm, as_address(request.source), as_address(request.destination),
                                 static_cast<unsigned>(request.timeout_ms));
    });
    on_id<ResolveRoute>(service, [](Session::Id& id, const ResolveRoute& request, Outcome&) {
        return rdma_resolve_route(id.cm, static_cast<unsigned>(request.timeout_ms));
    });
    on_id<Join>(service, [](Session::Id& id, Join& request, Outcome&) {
        const int state = request.send_only ? SENDONLY_FULLMEMBER_JOIN : FULLMEMBER_JOIN;
        return rdma_join_multicast(id.cm, as_address(request.address), static_cast<u8>(1 << state),
                                   reinterpret_cast<void*>(request.group));
    });
    on_id<Leave>(service, [](Session::Id& id, Leave& request, Outcome&) {
        id.session.drop_events_of_group(id, request.group);
        rdma_leave_multicast(id.cm, as_address(request.address));
        return 0;
    });
}

int speak(int (*call)(rdma_cm_id*, rdma_conn_param*, rdma_ucm_ece*), rdma_cm_id* id, const Terms& terms) {
    rdma_conn_param param = param_of(terms);
    rdma_ucm_ece ece{terms.ece.vendor, terms.ece.options};
    return call(id, &param, &ece);
}

void add_connections(Service& service) {
    on_id<Listen>(service, [](Session::Id& id, const Listen& request, Routed&) {
        id.backlog = request.backlog > 0 ? std::min(request.backlog, most_backlog) : most_backlog;
        rdma_cm_id* cm = id.cm;
        Program& program = id.session.program();
        const int error = rdma_listen(cm, id.backlog);
        // For whoever starts a client outside the simulation.
        if (error == 0) {
            dynamic_cast<sim::Block&>(program.host().platform())
                .info("{} listens on {}", program.name(), SocketAddress(cm->route.addr.src_addr).text());
        }
        return error;
    });
    on_id<PlanQpStep>(service, [](Session::Id& id, const PlanQpStep& request, QpStep& reply) {
        ib_qp_attr attr{.qp_state = static_cast<ib_qp_state>(request.state)};
        const int error = rdma_init_qp_attr(id.cm, &attr, &reply.mask);
        reply.attr = verbs::to_user(attr);
        return error;
    });
    on_id<Connect>(service, [](Session::Id& id, const Connect& request, Outcome&) {
        return speak(rdma_connect_ece, id.cm, request.terms);
    });
    on_id<Accept>(service, [](Session::Id& id, const Accept& request, Outcome&) {
        id.heard = true;
        return speak(rdma_accept_ece, id.cm, request.terms);
    });
    on_id<Establish>(service,
                     [](Session::Id& id, const Establish&, Outcome&) { return rdma_accept(id.cm, nullptr); });
    on_id<Reject>(service, [](Session::Id& id, const Reject& request, Outcome&) {
        return rdma_reject(
            id.cm, request.data.bytes.data(), request.data.length,
            request.for_ece ? IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED : IB_CM_REJ_CONSUMER_DEFINED);
    });
    on_id<Disconnect>(service,
                      [](Session::Id& id, const Disconnect&, Outcome&) { return rdma_disconnect(id.cm); });
    on_id<Notify>(service, [](Session::Id& id, const Notify& request, Outcome&) {
        return rdma_notify(id.cm, static_cast<ib_event_type>(request.event));
    });
}

}  // namespace
}  // namespace ucm

void add_cm(Service& service) {
    ucm::add_lifetimes(service);
    ucm::add_addresses(service);
    ucm::add_connections(service);
}

}  // namespace rnicsim::exec
