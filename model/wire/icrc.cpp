#include "model/wire/icrc.h"

#include <endian.h>
#include <isa-l/crc.h>

#include <array>
#include <cstring>

#include "model/wire/codec.h"
#include "model/wire/cursor.h"
#include "model/wire/ethernet.h"

namespace rnicsim::wire {
namespace {

// Ones stand where InfiniBand has its local route header.
constexpr std::size_t lrh_bytes = 8;

// Ones over the fields that the network may change, from the IP header or GRH to the end of the BTH.
template <std::size_t IpBytes, std::size_t UdpBytes>
constexpr auto variant_fields() {
    std::array<std::uint8_t, IpBytes + UdpBytes + bth_bytes> mask{};
    if constexpr (IpBytes == ipv4_header_bytes) {
        mask[1] = mask[8] = mask[10] = mask[11] = 0xff;  // type of service, time to live, checksum
    } else {
        mask[0] = 0x0f;
        mask[1] = mask[2] = mask[3] = mask[7] = 0xff;  // traffic class, flow label, hop limit
    }
    if constexpr (UdpBytes != 0) mask[IpBytes + 6] = mask[IpBytes + 7] = 0xff;  // UDP checksum
    mask[IpBytes + UdpBytes + 4] = 0xff;  // FECN, BECN and reserved bits
    return mask;
}

template <std::size_t IpBytes, std::size_t UdpBytes = udp_header_bytes>
std::uint32_t crc_of(std::span<const std::uint8_t> from_ip) {
    static constexpr auto mask = variant_fields<IpBytes, UdpBytes>();
    std::array<std::uint8_t, lrh_bytes + mask.size()> front;
    std::memset(front.data(), 0xff, lrh_bytes);
    for (std::size_t i = 0; i < mask.size(); ++i) front[lrh_bytes + i] = from_ip[i] | mask[i];
    const auto rest = from_ip.subspan(mask.size());
    return crc32_gzip_refl(crc32_gzip_refl(0, front.data(), front.size()), rest.data(), rest.size());
}

[[gnu::noinline]] std::uint32_t icrc_of(const Packet& packet) {
    const auto covered =
        packet.bytes().first(packet.icrc_offset()).subspan(header_bytes(packet.headers.ethernet));
    if (packet.headers.roce_v1) return crc_of<ipv6_header_bytes, 0>(covered);
    return is_ipv4(packet.headers.ip.destination) ? crc_of<ipv4_header_bytes>(covered)
                                                  : crc_of<ipv6_header_bytes>(covered);
}

}  // namespace

std::uint32_t compute_icrc(const Packet& packet) { return packet.has_hole() ? 0 : icrc_of(packet); }

// Like Ethernet's FCS, it travels least significant byte first.
void store_icrc(Packet& packet, std::uint32_t icrc) {
    if (packet.unwritten() && icrc == 0) return;
    Writer(&packet.bytes()[packet.icrc_offset()]).raw(htole32(icrc));
}

bool icrc_is_good(const Packet& packet) {
    if (packet.has_hole()) return !packet.damaged;
    return le32toh(Reader(&packet.bytes()[packet.icrc_offset()]).raw<std::uint32_t>()) ==
           compute_icrc(packet);
}

}  // namespace rnicsim::wire
