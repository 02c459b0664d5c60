// From the device's events about iWARP connections to iw_cm's.
#include "driver_api/core/device.h"
#include "driver_api/core/route.h"
#include "driver_api/provider/connections.h"
#include "driver_api/provider/qp.h"

namespace rnicsim::provider {
namespace {

using abi::EventType;

int reply_status(abi::ConnectionStatus status) {
    using enum abi::ConnectionStatus;
    switch (status) {
        case ok:
            return 0;
        case rejected:
            return -ECONNREFUSED;
        case refused:
        case reset:
        case terminate_received:
            return -ECONNRESET;
        case timed_out:
            return -ETIMEDOUT;
        case aborted:
            return -ECONNABORTED;
        default:
            return -EINVAL;
    }
}

}  // namespace

bool Connections::take(const abi::Eqe& event) {
    if (event.type() < EventType::connection_request || event.type() > EventType::connection_closed)
        return false;
    // Commands would hold up the interrupt's thread.
    work_.push([this, event] {
        event.type() == EventType::connection_request ? on_request(event) : on_event(event);
    });
    return true;
}

int Connections::query(Connection& connection, iw_cm_event& event, std::vector<u8>& data) {
    const PrivateData buffer(adapter_.platform);
    if (!buffer.allocated()) return -ENOMEM;
    abi::Connection body;
    body.set_private_address(buffer.bus()).set_private_length(max_private_data);
    if (const int error =
            adapter_.run_on(connection.handle, abi::CommandOpcode::query_connection, body.bytes))
        return error;
    if (connection.phase == Connection::Phase::requested) {
        connection.local = {body.local_address(), static_cast<u16>(body.local_port())};
        connection.remote = {body.remote_address(), static_cast<u16>(body.remote_port())};
        connection.port = body.port() ? 2 : 1;
    }
    event.ird = static_cast<u8>(std::min(body.ird(), adapter_.limits.max_rd_atomic()));
    event.ord = static_cast<u8>(std::min(body.ord(), adapter_.limits.max_rd_atomic()));
    if (event.event == IW_CM_EVENT_ESTABLISHED) return 0;
    if (body.private_length() > max_private_data) {
        adapter_.log.warn("the {} bytes of private data from {} are cut to {}", body.private_length(),
                          connection.remote.text(), max_private_data);
    }
    data.assign(buffer.slot(0), buffer.slot(0) + std::min(body.private_length(), max_private_data));
    event.private_data = data.data();
    event.private_data_len = static_cast<u8>(data.size());
    return 0;
}

void Connections::on_request(const abi::Eqe& event) {
    const std::shared_ptr<Connection> connection = add_connection();
    connection->handle = event.handle();
    iw_cm_event request{.event = IW_CM_EVENT_CONNECT_REQUEST, .provider_data = token_of(connection->cookie)};
    std::vector<u8> data;
    const bool known = query(*connection, request, data) == 0;
    // A wildcard listener hears any address that is sent to its MAC.
    const net_device* ndev = known ? core::netdev_with(device_.net, connection->local) : nullptr;
    if (const auto listener = lookup(listeners_, token_of(event.cookie())); listener && ndev != nullptr) {
        if (core::is_link_local(connection->local.address))
            connection->local.scope = connection->remote.scope = static_cast<u32>(ndev->ifindex);
        request.local_addr = connection->local.socket_address();
        request.remote_addr = connection->remote.socket_address();
        const core::Lock lock(adapter_.platform, listener->commands, connection_command);
        iw_cm_id* id = listener->id;
        const bool wanted =
            id != nullptr && (!id->afonly || listener->local.ipv4() == connection->local.ipv4());
        if (wanted && id->event_handler(id, &request) == 0) return;
    }
    destroy(*connection);
}

void Connections::report(const Connection& connection, iw_cm_event event) {
    event.local_addr = connection.local.socket_address();
    event.remote_addr = connection.remote.socket_address();
    connection.id->event_handler(connection.id, &event);
}

void Connections::report_connected(const Connection& connection) const {
    if (const Qp* qp = find(adapter_.qps, connection.qpn))
        core::report_connected(qp->owner(), *connection.id, connection.port);
}

void Connections::on_event(const abi::Eqe& event) {
    const std::shared_ptr<Connection> connection = lookup(connections_, token_of(event.cookie()));
    if (!connection) return;
    const core::Lock lock(adapter_.platform, connection->commands, connection_command);
    if (!lock || connection->id == nullptr) return;
    if (event.type() == EventType::connection_closing)
        return report(*connection, {.event = IW_CM_EVENT_DISCONNECT});

    iw_cm_event news{.event = IW_CM_EVENT_CLOSE};
    std::vector<u8> data;
    if (event.type() != EventType::connection_closed) {
        const bool reply = event.type() == EventType::connection_reply;
        news = {.event = reply ? IW_CM_EVENT_CONNECT_REPLY : IW_CM_EVENT_ESTABLISHED,
                .status = reply ? reply_status(event.status()) : 0};
        if (news.status == 0) report_connected(*connection);
        query(*connection, news, data);
        connection->phase = Connection::Phase::established;
        if (news.status == 0) return report(*connection, news);
    }
    // First, so that the client may use the addresses again as soon as it hears of the end.
    adapter_.run_on(connection->handle, abi::CommandOpcode::destroy_connection);
    // As in siw, a failed connect ends the QP, and flushes its receives, unless nobody listens.
    if (news.event == IW_CM_EVENT_CONNECT_REPLY && event.status() != abi::ConnectionStatus::refused) {
        const Qp* qp = find(adapter_.qps, connection->qpn);
        ib_qp_attr attr{.qp_state = IB_QPS_ERR};
        if (qp != nullptr && static_cast<core::Qp&>(qp->owner()).cm_id == connection->id)
            ib_modify_qp(&qp->owner(), &attr, IB_QP_STATE);
    }
    report(*connection, news);
    forget(*connection);
}

void Connections::fail_all() {
    work_.push([this] {
        for (const auto& [cookie, connection] : std::map(connections_)) {
            const core::Lock lock(adapter_.platform, connection->commands, connection_command);
            if (!lock || connection->id == nullptr) continue;
            if (connection->phase == Connection::Phase::accepting)
                report(*connection, {.event = IW_CM_EVENT_ESTABLISHED});
            if (connection->phase == Connection::Phase::connecting) {
                report(*connection, {.event = IW_CM_EVENT_CONNECT_REPLY, .status = -EIO});
            } else {
                report(*connection, {.event = IW_CM_EVENT_CLOSE});
            }
            forget(*connection);
        }
    });
}

}  // namespace rnicsim::provider
