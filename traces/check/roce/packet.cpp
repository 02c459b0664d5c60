#include "traces/check/roce/packet.h"

#include <fmt/core.h>
#include <isa-l/crc.h>

#include <bit>

#include "model/wire/network.h"

namespace rnicsim::check {
namespace {

using wire::bth_bytes;
using wire::icrc_bytes;

constexpr std::uint32_t report_header_bytes = 4;
constexpr std::uint32_t report_range_bytes = 8;

// Over all from the IP header on, with ones for a local route header and for what the network may change.
std::uint32_t expected_icrc(const Datagram& datagram, std::uint32_t udp_bytes) {
    constexpr std::size_t route_header = 8;
    std::array<std::uint8_t, route_header + 60 + wire::udp_header_bytes + bth_bytes> front{};
    std::fill_n(front.begin(), route_header, 0xff);
    std::uint8_t* const ip = &front[route_header];
    std::uint8_t* const udp = std::copy(datagram.header.begin(), datagram.header.end(), ip);
    const std::uint8_t* const end = std::copy_n(datagram.payload.begin(), udp_bytes + bth_bytes, udp);
    if (datagram.kind == Datagram::Kind::ipv4) {
        ip[1] = ip[8] = ip[10] = ip[11] = 0xff;
    } else {
        ip[0] |= 0x0f;
        ip[1] = ip[2] = ip[3] = ip[7] = 0xff;
    }
    if (udp_bytes != 0) udp[6] = udp[7] = 0xff;
    udp[udp_bytes + 4] = 0xff;
    const Bytes rest = datagram.payload.first(datagram.length - icrc_bytes).subspan(udp_bytes + bth_bytes);
    return crc32_gzip_refl(crc32_gzip_refl(0, front.data(), end - front.data()), rest.data(), rest.size());
}

// Each step returns whether to go on.
class PacketReader {
public:
    PacketReader(Context& context, const Datagram& datagram)
        : context_(context),
          datagram_(datagram),
          udp_bytes_(datagram.kind == Datagram::Kind::grh ? 0 : wire::udp_header_bytes) {}

    std::optional<RocePacket> read() {
        if (!(read_bth() && check_lengths() && check_sums() && check_bth() && read_extensions())) return {};
        check_payload();
        if (packet_.info().aeth && !check_syndrome()) return {};
        return packet_;
    }

private:
    bool fail(Rule rule, std::string subject, std::string actual, std::string expected) {
        context_.report({context_.frame,
                         rule,
                         std::move(subject),
                         std::move(actual),
                         std::move(expected),
                         {datagram_.source},
                         {datagram_.destination, qp_}});
        return false;
    }
    bool fail(Rule rule, std::string subject, std::uint32_t actual, std::string expected) {
        return fail(rule, std::move(subject), std::to_string(actual), std::move(expected));
    }

    bool cut_off() {
        context_.miss_headers();
        return false;
    }

    bool read_bth() {
        const std::uint32_t least = udp_bytes_ + bth_bytes + icrc_bytes;
        if (datagram_.payload.size() < std::min(datagram_.length, datagram_.room))
            ++context_.totals.cut_off_frames;
        if (std::min(datagram_.length, datagram_.room) < least) {
            return fail(Rule::length, "the length behind the network header",
                        std::min(datagram_.length, datagram_.room), fmt::format("at least {}", least));
        }
        if (datagram_.payload.size() < udp_bytes_ + bth_bytes) return cut_off();
        transport_ = datagram_.payload.subspan(udp_bytes_);
        qp_ = big_endian(transport_, 5, 3);
        packet_.key = {datagram_.source, datagram_.destination, *qp_};
        if (udp_bytes_ != 0) packet_.source_port = wire::Reader(datagram_.payload.data()).u16();
        packet_.opcode = static_cast<wire::Opcode>(transport_[0]);
        packet_.psn = wire::Psn(big_endian(transport_, 9, 3));
        pad_ = transport_[1] >> 4 & 3U;
        return true;
    }

    bool check_lengths() {
        if (datagram_.length > datagram_.room) {
            return fail(Rule::length, "the network header's payload length", datagram_.length,
                        fmt::format("at most {}", datagram_.room));
        }
        if (udp_bytes_ == 0) return true;
        const std::uint32_t length = big_endian(datagram_.payload, 4, 2);
        return length == datagram_.length ||
               fail(Rule::length, "the UDP length", length, std::to_string(datagram_.length));
    }

    // The ICRC covers neither of the other two, so each can be wrong alone.
    bool check_sums() {
        const auto judge = [this](const Checksum& sum, Rule rule, const char* subject) {
            if (sum.state == Checksum::State::offloaded) ++context_.totals.offloaded_checksums;
            if (sum.state == Checksum::State::bad) fail(rule, subject, hex(sum.actual), hex(sum.expected));
        };
        judge(ip_checksum(datagram_), Rule::ip_checksum, "the IPv4 header checksum");
        if (datagram_.kind != Datagram::Kind::ipv4 && datagram_.header.size() != wire::ipv6_header_bytes)
            return fail(Rule::header, "the IPv6 next header", datagram_.header[6], "17");
        if (datagram_.payload.size() < datagram_.length) return true;
        // As Wireshark shows it: in the order of the wire.
        const std::uint32_t expected = __builtin_bswap32(expected_icrc(datagram_, udp_bytes_));
        const std::uint32_t actual = big_endian(datagram_.payload, datagram_.length - icrc_bytes, icrc_bytes);
        if (actual != expected) {
            fail(Rule::icrc, "the ICRC", hex(actual), hex(expected));
            return context_.ignores(Rule::icrc);
        }
        if (udp_bytes_ != 0 && big_endian(datagram_.payload, 6, 2) != 0)
            judge(transport_checksum(datagram_, 6), Rule::udp_checksum, "the UDP checksum");
        return true;
    }

    bool check_bth() {
        constexpr unsigned first_vendor_opcode = 0xc0;
        if (udp_bytes_ == 0 && datagram_.protocol != wire::network::bth_protocol)
            return fail(Rule::header, "the GRH's next header", hex(datagram_.protocol), "0x1b");
        if ((transport_[1] & 0xf) != 0)
            return fail(Rule::header, "the BTH's version", transport_[1] & 0xfU, "0");
        if (transport_[0] >= first_vendor_opcode) return false;
        if (packet_.info().name.empty())
            return fail(Rule::header, "the opcode", hex(transport_[0]), "one of RC, UC, UD or XRC, or a CNP");
        if (*qp_ == 0) return fail(Rule::header, packet_.its("destination QP"), 0, "at least 1");
        if (*qp_ == 1 && !packet_.info().deth && packet_.opcode != wire::Opcode::cnp)
            return fail(Rule::header, "the opcode for QP 1", std::string(packet_.info().name),
                        "UD_SEND_ONLY");
        return true;
    }

    bool read_extensions() {
        const wire::OpcodeInfo& info = packet_.info();
        const std::uint32_t front = bth_bytes + info.extension_bytes;
        const std::uint32_t length = datagram_.length - udp_bytes_;
        if (length < front + icrc_bytes) {
            return fail(Rule::length, packet_.its("length from the BTH on"), length,
                        fmt::format("at least {}", front + icrc_bytes));
        }
        const std::uint32_t padded = length - front - icrc_bytes;
        if (padded % 4 != 0)
            return fail(Rule::padding, packet_.its("payload with its padding"), padded, "a multiple of 4");
        if (pad_ > padded || (pad_ != 0 && !info.last))
            return fail(Rule::padding, packet_.its("pad count"), pad_, "0");
        if (transport_.size() < front) return cut_off();
        packet_.length = padded - pad_;
        packet_.payload =
            transport_.subspan(front, std::min<std::size_t>(packet_.length, transport_.size() - front));

        const Bytes extensions = transport_.subspan(bth_bytes, info.extension_bytes);
        if (!info.response() && !extensions.empty())
            packet_.digest = crc32_gzip_refl(0, extensions.data(), extensions.size());
        wire::Reader in(extensions.data());
        if (info.deth) packet_.source_qp = big_endian(extensions, 5, 3);
        if (info.xrceth) in.u32();
        if (info.feth) in.u32();
        if (info.reth) packet_.reth = {in.u64(), in.u32(), in.u32()};
        if (info.aeth) {
            syndrome_ = in.u8();
            packet_.aeth = {static_cast<wire::AckKind>(syndrome_ >> 5 & 3),
                            static_cast<std::uint8_t>(syndrome_ & 0x1f), big_endian(extensions, 1, 3)};
        }
        return true;
    }

    void check_payload() {
        const wire::OpcodeInfo& info = packet_.info();
        const std::uint32_t length = packet_.length;
        const auto wrong = [&](Rule rule, std::string expected) {
            fail(rule, packet_.its("payload length"), length, std::move(expected));
            packet_.sound = false;
        };
        if (packet_.selective()) return;
        if (!info.payload) {
            if (length != 0) wrong(Rule::length, "0");
        } else if (info.operation == wire::Operation::atomic_write) {
            if (length != 8) wrong(Rule::length, "8");
        } else if (!info.last) {
            if (!std::has_single_bit(length) || length < least_path_mtu || length > largest_path_mtu)
                wrong(Rule::path_mtu, "the path MTU: 256, 512, 1024, 2048 or 4096");
            else if (info.reth && length >= packet_.reth.length)
                wrong(Rule::write_length, fmt::format("less than the DMA length, {}", packet_.reth.length));
        } else if (length > largest_path_mtu) {
            wrong(Rule::path_mtu, "at most 4096");
        } else if (!info.first && length == 0) {
            wrong(Rule::length, "at least 1");
        } else if (info.reth && length != packet_.reth.length) {
            wrong(Rule::write_length, std::to_string(packet_.reth.length));
        }
        constexpr std::uint32_t longest_message = 1U << 31;
        if (packet_.sound && info.reth && !info.feth && packet_.reth.length > longest_message) {
            fail(Rule::length, packet_.its("DMA length"), packet_.reth.length, "at most 2147483648");
            packet_.sound = false;
        }
    }

    bool check_syndrome() {
        const auto wrong = [this](const char* expected) {
            return fail(Rule::syndrome, packet_.its("syndrome"), hex(syndrome_), expected);
        };
        if (packet_.info().operation != wire::Operation::ack) return syndrome_ < 0x20 || wrong("an ACK's");
        const bool report = packet_.selective() && packet_.aeth.code < 0x10 &&
                            packet_.length % report_range_bytes == report_header_bytes;
        const bool defined = syndrome_ < 0x40 || (syndrome_ >= 0x60 && syndrome_ <= 0x63);
        return defined || (report && syndrome_ < 0x80) ||
               wrong("an ACK, an RNR NAK, or a NAK with code 0 to 3");
    }

    Context& context_;
    const Datagram& datagram_;
    std::uint32_t udp_bytes_;
    Bytes transport_;  // from the BTH on
    std::optional<std::uint32_t> qp_;
    std::uint32_t pad_ = 0;
    std::uint8_t syndrome_ = 0;
    RocePacket packet_;
};

}  // namespace

std::uint32_t RocePacket::bytes() const {
    if (info().atomic_eth) return 8;
    return info().operation == wire::Operation::read ? reth.length : length;
}

std::string RocePacket::its(std::string_view field) const {
    return fmt::format("the {} of {}", field, info().name);
}

std::optional<RocePacket> read_roce(Context& context, const Datagram& datagram) {
    return PacketReader(context, datagram).read();
}

wire::Psn highest_reported(const RocePacket& report) {
    if (report.length == report_header_bytes || report.payload.size() < report.length) return report.psn - 1;
    const Bytes range = report.payload.last(report_range_bytes);
    return wire::Psn(big_endian(range, 1, 3)) + big_endian(range, 5, 3) - 1;
}

}  // namespace rnicsim::check
