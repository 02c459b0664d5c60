// Names and interfaces: a program learns of its simulated host, and nothing is asked of the real network.
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>

#include <cstring>
#include <memory>
#include <string>

#include "testbench/exec/preload/cm/id.h"

namespace rnicsim::preload::cm {
namespace {

sockaddr* as_address(sockaddr_storage& storage) { return reinterpret_cast<sockaddr*>(&storage); }

// Programs take addresses out of an rdma_addrinfo and put others in, so each is a block of malloc's.
int copy_address(const sockaddr* from, socklen_t length, sockaddr*& to, socklen_t& to_length) {
    if (from == nullptr || length == 0) return 0;
    to = static_cast<sockaddr*>(std::malloc(length));
    if (to == nullptr) return result(ENOMEM);
    std::memcpy(to, from, to_length = length);
    return 0;
}

// As getaddrinfo takes it without a look at the real network.
std::string numeric_node(const char* node, bool passive, bool ipv6) {
    if (node == nullptr && passive) return ipv6 ? "::" : "0.0.0.0";
    std::string text = node != nullptr ? node : "localhost";
    if (text == "localhost") return ipv6 ? "::1" : "127.0.0.1";
    const std::size_t scope = text.find('%');
    if (scope == std::string::npos) return text;
    for (const ucm::InterfaceAddress& each : host_addresses()) {
        if (text.substr(scope + 1) == each.name.data())
            return text.substr(0, scope + 1).append(std::to_string(each.index));
    }
    return text;
}

int look_up(const char* node, const char* service, rdma_addrinfo& info) {
    const bool passive = (info.ai_flags & RAI_PASSIVE) != 0;
    const addrinfo hints{.ai_flags = AI_NUMERICHOST,
                         .ai_family = info.ai_family,
                         .ai_socktype = info.ai_qp_type == IBV_QPT_UD ? SOCK_DGRAM : SOCK_STREAM};
    addrinfo* found = nullptr;
    const std::string numeric = numeric_node(node, passive, info.ai_family == AF_INET6);
    if (const int error = getaddrinfo(numeric.c_str(), service, &hints, &found)) return error;
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
    info.ai_family = found->ai_family;
    return passive ? copy_address(found->ai_addr, found->ai_addrlen, info.ai_src_addr, info.ai_src_len)
                   : copy_address(found->ai_addr, found->ai_addrlen, info.ai_dst_addr, info.ai_dst_len);
}

int fill_info(const char* node, const char* service, const rdma_addrinfo& hints, rdma_addrinfo& info) {
    info = {hints.ai_flags, hints.ai_family, hints.ai_qp_type, hints.ai_port_space};
    int error = 0;
    if (node != nullptr || service != nullptr) {
        const bool datagrams = info.ai_port_space == RDMA_PS_UDP || info.ai_port_space == RDMA_PS_IPOIB;
        if (info.ai_qp_type == 0) info.ai_qp_type = datagrams ? IBV_QPT_UD : IBV_QPT_RC;
        if (info.ai_port_space == 0)
            info.ai_port_space = info.ai_qp_type == IBV_QPT_UD ? RDMA_PS_UDP : RDMA_PS_TCP;
        info.ai_flags &= RAI_PASSIVE;
        error = look_up(node, service, info);
    } else {
        error = copy_address(hints.ai_dst_addr, hints.ai_dst_len, info.ai_dst_addr, info.ai_dst_len);
    }
    if (error != 0 || info.ai_src_addr != nullptr) return error;
    return copy_address(hints.ai_src_addr, hints.ai_src_len, info.ai_src_addr, info.ai_src_len);
}

struct Interface : ifaddrs {
    ucm::InterfaceAddress entry;
    sockaddr_storage mask;
};

sockaddr_storage parsed(const char* text) {
    sockaddr_in ipv4{AF_INET};
    sockaddr_in6 ipv6{AF_INET6};
    const bool is_ipv4 = inet_pton(AF_INET, text, &ipv4.sin_addr) == 1;
    inet_pton(AF_INET6, text, &ipv6.sin6_addr);
    return stored(is_ipv4 ? reinterpret_cast<sockaddr*>(&ipv4) : reinterpret_cast<sockaddr*>(&ipv6)).value();
}

// A host has no routes and keeps no prefix lengths, so the masks are only plausible.
void describe(Interface& interface, const ucm::InterfaceAddress& entry, bool loopback) {
    interface.entry = entry;
    const bool ipv4 = entry.address.ss_family == AF_INET;
    interface.mask = parsed(loopback ? "255.0.0.0" : ipv4 ? "255.255.0.0" : "ffff:ffff:ffff:ffff::");
    interface.ifa_name = interface.entry.name.data();
    interface.ifa_flags = (loopback ? IFF_LOOPBACK : IFF_MULTICAST) | (entry.up ? IFF_UP : 0) |
                          (entry.running ? IFF_RUNNING : 0);
    interface.ifa_addr = as_address(interface.entry.address);
    interface.ifa_netmask = as_address(interface.mask);
}

}  // namespace

std::vector<ucm::InterfaceAddress> host_addresses() {
    std::vector<ucm::InterfaceAddress> all;
    for (;;) {
        const ucm::Listed reply = call(ucm::GetAddress{{}, static_cast<unsigned>(all.size())});
        if (reply.error != 0) return all;
        all.push_back(reply.entry);
    }
}

RNICSIM_EXPORT int rdma_getaddrinfo(const char* node, const char* service, const rdma_addrinfo* hints,
                                    rdma_addrinfo** res) {
    if (node == nullptr && service == nullptr && hints == nullptr) return result(EINVAL);
    if (device() == nullptr) return -1;
    auto* info = static_cast<rdma_addrinfo*>(std::calloc(1, sizeof(rdma_addrinfo)));
    if (info == nullptr) return result(ENOMEM);
    const int error = fill_info(node, service, hints != nullptr ? *hints : rdma_addrinfo{}, *info);
    if (error != 0) {
        rdma_freeaddrinfo(info);
    } else {
        *res = info;
    }
    return error;
}

RNICSIM_EXPORT void rdma_freeaddrinfo(rdma_addrinfo* res) {
    while (rdma_addrinfo* info = res) {
        res = info->ai_next;
        for (void* block :
             std::initializer_list<void*>{info->ai_src_addr, info->ai_dst_addr, info->ai_src_canonname,
                                          info->ai_dst_canonname, info->ai_route, info->ai_connect, info})
            std::free(block);
    }
}

RNICSIM_EXPORT int getifaddrs(ifaddrs** list) noexcept {
    if (!attached()) return RNICSIM_REAL(getifaddrs)(list);
    const std::vector<ucm::InterfaceAddress> entries = host_addresses();
    auto* all = static_cast<Interface*>(std::calloc(entries.size() + 1, sizeof(Interface)));
    if (all == nullptr) return result(ENOMEM);
    describe(all[0], {{"lo"}, 1, true, true, parsed("127.0.0.1")}, true);
    for (std::size_t i = 0; i < entries.size(); ++i) {
        describe(all[i + 1], entries[i], false);
        all[i].ifa_next = &all[i + 1];
    }
    *list = all;
    return 0;
}

RNICSIM_EXPORT void freeifaddrs(ifaddrs* list) noexcept {
    if (!attached()) return RNICSIM_REAL(freeifaddrs)(list);
    std::free(list);
}

}  // namespace rnicsim::preload::cm
