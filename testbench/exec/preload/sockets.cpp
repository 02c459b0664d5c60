// The programs' own IP sockets. Programs see the simulated hosts' addresses, and the kernel sees only a
// loopback address for each host, from a range that this run has to itself.
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "testbench/exec/preload/descriptors.h"
#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

constexpr std::size_t ipv4_offset = 12;
constexpr std::uint32_t host_bits = exec::network_size - 1;

exec::Ip mapped(std::uint32_t ipv4) {
    exec::Ip ip{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    ipv4 = htonl(ipv4);
    std::memcpy(&ip[ipv4_offset], &ipv4, sizeof ipv4);
    return ip;
}

std::optional<std::uint32_t> unmapped(const exec::Ip& ip) {
    std::uint32_t ipv4 = 0;
    std::memcpy(&ipv4, &ip[ipv4_offset], sizeof ipv4);
    return mapped(ntohl(ipv4)) == ip ? std::optional(ntohl(ipv4)) : std::nullopt;
}

exec::Ip real_address(unsigned host) { return mapped(welcome().network + host + 1); }

// The wildcards, ::1 and 127.0.x.x.
bool means_this_host(exec::Ip ip) {
    if (const auto ipv4 = unmapped(ip)) return *ipv4 == INADDR_ANY || *ipv4 >> 16 == INADDR_LOOPBACK >> 16;
    ip.back() &= 0xfe;
    return ip == exec::Ip{};
}

// A socket address of any family.
struct Endpoint {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;

    Endpoint() = default;
    Endpoint(const void* address, socklen_t length) : size(address != nullptr ? length : 0) {
        size = std::min<socklen_t>(size, sizeof storage);
        if (size != 0) std::memcpy(&storage, address, size);
    }

    sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
    sockaddr_in& v4() { return *reinterpret_cast<sockaddr_in*>(&storage); }
    sockaddr_in6& v6() { return *reinterpret_cast<sockaddr_in6*>(&storage); }
    bool is_ip() const {
        return attached() && (storage.ss_family == AF_INET || storage.ss_family == AF_INET6);
    }

    exec::Ip ip() {
        if (storage.ss_family == AF_INET) return mapped(ntohl(v4().sin_addr.s_addr));
        exec::Ip result;
        std::memcpy(result.data(), &v6().sin6_addr, result.size());
        return result;
    }

    void set_ip(const exec::Ip& ip) {
        if (storage.ss_family == AF_INET6) {
            std::memcpy(&v6().sin6_addr, ip.data(), ip.size());
            v6().sin6_scope_id = 0;
        } else if (unmapped(ip)) {
            std::memcpy(&v4().sin_addr, &ip[ipv4_offset], sizeof(in_addr));
        }
    }

    // The host that has the address, or -1.
    int owner() {
        return means_this_host(ip()) ? static_cast<int>(host_index()) : call(exec::FindOwner{ip()}).host;
    }

    // As the program is to see it.
    void give(void* address, socklen_t* length) {
        if (address == nullptr || length == nullptr) return;
        const std::uint32_t real = size != 0 && is_ip() ? unmapped(ip()).value_or(0) : 0;
        if (real != 0 && (real & ~host_bits) == welcome().network) {
            const exec::Ip simulated = call(exec::FindAddress{(real & host_bits) - 1});
            if (simulated != exec::Ip{}) set_ip(simulated);
        }
        std::memcpy(address, &storage, std::min(size, *length));
        *length = size;
    }
};

// The kernel would hold small writes back for some real time.
void send_without_delay(int fd) {
    const int on = 1;
    const int error = errno;
    if (lockstep()) setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    errno = error;
}

// Left to itself, the kernel would bind it to every address of the real machine.
bool bind_if_unbound(int fd) {
    Endpoint own;
    if (RNICSIM_REAL(getsockname)(fd, own.get(), &own.size) != 0 || !own.is_ip()) return true;
    send_without_delay(fd);
    if (own.ip() != exec::Ip{} && own.ip() != mapped(INADDR_ANY)) return true;
    own.set_ip(real_address(host_index()));
    return RNICSIM_REAL(bind)(fd, own.get(), own.size) == 0;
}

// False, with errno, unless it leads to a simulated host or is no IP address.
bool route(int fd, Endpoint& destination) {
    if (!destination.is_ip()) return true;
    const int host = destination.owner();
    if (host < 0) {
        errno = ENETUNREACH;
        return false;
    }
    destination.set_ip(real_address(host));
    return bind_if_unbound(fd);
}

ssize_t receive_once(int fd, msghdr* message, int flags) {
    if (!await_ready(fd, POLLIN, "data on a socket", flags)) return -1;
    Endpoint source;
    msghdr own = *message;
    own.msg_name = source.get();
    own.msg_namelen = source.size;
    const ssize_t received = RNICSIM_REAL(recvmsg)(fd, &own, flags);
    if (received < 0) return received;
    source.size = own.msg_namelen;
    source.give(message->msg_name, &message->msg_namelen);
    message->msg_controllen = own.msg_controllen;
    message->msg_flags = own.msg_flags;
    return received;
}

bool is_stream(int fd) {
    int type = 0;
    socklen_t size = sizeof type;
    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM;
}

template <typename Query>
int give_address(Query query, int fd, sockaddr* address, socklen_t* length) {
    Endpoint found;
    const int result = query(fd, found.get(), &found.size);
    if (result >= 0) found.give(address, length);
    return result;
}

}  // namespace

RNICSIM_EXPORT int bind(int fd, const sockaddr* address, socklen_t length) noexcept {
    Endpoint own(address, length);
    if (!own.is_ip()) return RNICSIM_REAL(bind)(fd, address, length);
    if (own.owner() != static_cast<int>(host_index())) return fail_with(EADDRNOTAVAIL);
    own.set_ip(real_address(host_index()));
    int only = 0;
    socklen_t size = sizeof only;
    if (own.storage.ss_family == AF_INET6) getsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &only, &size);
    return only != 0 ? fail_with(EADDRNOTAVAIL) : RNICSIM_REAL(bind)(fd, own.get(), own.size);
}

RNICSIM_EXPORT int listen(int fd, int backlog) noexcept {
    return bind_if_unbound(fd) ? RNICSIM_REAL(listen)(fd, backlog) : -1;
}

RNICSIM_EXPORT int connect(int fd, const sockaddr* address, socklen_t length) {
    Endpoint peer(address, length);
    if (!route(fd, peer)) return -1;
    const int result = RNICSIM_REAL(connect)(fd, peer.get(), peer.size);
    // For a program that tries until its server is there.
    if (result != 0 && errno == ECONNREFUSED) found_nothing();
    return result;
}

RNICSIM_EXPORT int accept4(int fd, sockaddr* address, socklen_t* length, int flags) {
    if (!await_ready(fd, POLLIN, "a connection to its socket")) return -1;
    const auto take = [flags](int listener, sockaddr* peer, socklen_t* size) {
        return RNICSIM_REAL(accept4)(listener, peer, size, flags);
    };
    return give_address(take, fd, address, length);
}

RNICSIM_EXPORT int accept(int fd, sockaddr* address, socklen_t* length) {
    return accept4(fd, address, length, 0);
}

RNICSIM_EXPORT int getsockname(int fd, sockaddr* address, socklen_t* length) noexcept {
    return give_address(RNICSIM_REAL(getsockname), fd, address, length);
}

RNICSIM_EXPORT int getpeername(int fd, sockaddr* address, socklen_t* length) noexcept {
    return give_address(RNICSIM_REAL(getpeername), fd, address, length);
}

RNICSIM_EXPORT ssize_t sendmsg(int fd, const msghdr* message, int flags) {
    Endpoint peer(message->msg_name, message->msg_namelen);
    if (!route(fd, peer)) return -1;
    msghdr routed = *message;
    if (peer.is_ip()) routed.msg_name = peer.get();
    return send_message(fd, routed, flags);
}

RNICSIM_EXPORT int sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) {
    int done = 0;
    for (mmsghdr& message : std::span(messages, count)) {
        const ssize_t sent = sendmsg(fd, &message.msg_hdr, flags);
        if (sent < 0) return done != 0 ? done : -1;
        message.msg_len = static_cast<unsigned>(sent);
        ++done;
    }
    return done;
}

RNICSIM_EXPORT ssize_t sendto(int fd, const void* data, size_t size, int flags, const sockaddr* address,
                              socklen_t length) {
    iovec part{const_cast<void*>(data), size};
    const msghdr message{const_cast<sockaddr*>(address), length, &part, 1};
    return sendmsg(fd, &message, flags);
}

RNICSIM_EXPORT ssize_t send(int fd, const void* data, size_t size, int flags) {
    return sendto(fd, data, size, flags, nullptr, 0);
}

RNICSIM_EXPORT ssize_t recvmsg(int fd, msghdr* message, int flags) {
    return receive_once(fd, message, flags);
}

RNICSIM_EXPORT ssize_t recvfrom(int fd, void* into, size_t size, int flags, sockaddr* address,
                                socklen_t* length) {
    const bool whole = lockstep() && (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && is_stream(fd);
    size_t total = 0;
    do {
        iovec part{static_cast<char*>(into) + total, size - total};
        msghdr message{address, length != nullptr ? *length : 0, &part, 1};
        const ssize_t received = receive_once(fd, &message, whole ? flags & ~MSG_WAITALL : flags);
        if (received < 0 && total == 0) return -1;
        if (length != nullptr) *length = message.msg_namelen;
        if (received <= 0) break;
        total += static_cast<size_t>(received);
    } while (whole && total < size);
    return static_cast<ssize_t>(total);
}

RNICSIM_EXPORT ssize_t recv(int fd, void* into, size_t size, int flags) {
    return recvfrom(fd, into, size, flags, nullptr, nullptr);
}

RNICSIM_EXPORT ssize_t __recvfrom_chk(int fd, void* into, size_t size, size_t room, int flags,
                                      sockaddr* address, socklen_t* length) {
    if (size > room) std::abort();
    return recvfrom(fd, into, size, flags, address, length);
}

RNICSIM_EXPORT ssize_t __recv_chk(int fd, void* into, size_t size, size_t room, int flags) {
    return __recvfrom_chk(fd, into, size, room, flags, nullptr, nullptr);
}

}  // namespace rnicsim::preload
