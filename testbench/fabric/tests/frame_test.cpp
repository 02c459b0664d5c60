#include "testbench/fabric/frame.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>

#include "model/sim/random.h"
#include "model/wire/codec.h"
#include "model/wire/ethernet.h"

namespace rnicsim::fabric {
namespace {

wire::Headers any_headers(sim::Random& random) {
    const auto byte = [&] { return static_cast<std::uint8_t>(random.next()); };
    wire::Headers headers;
    headers.ethernet = {wire::mac_from_integer(random.next()), wire::mac_from_integer(random.next())};
    if (random.chance(0.5)) headers.ethernet.vlan_tci = static_cast<std::uint16_t>(random.next());
    headers.roce_v1 = random.chance(0.2);
    const bool ipv4 = random.chance(0.5);
    for (wire::Gid* address : {&headers.ip.source, &headers.ip.destination}) {
        std::ranges::generate(*address, byte);
        if (ipv4) std::ranges::copy(wire::ipv4_prefix, address->begin());
    }
    headers.ip.traffic_class = byte();
    headers.ip.hop_limit = byte();
    headers.udp.source_port = static_cast<std::uint16_t>(random.next());
    return headers;
}

// What a network learns of a frame, and the bytes that leave it.
auto pass(wire::PacketPool& pool, const wire::Headers& headers, bool written) {
    Frame frame{pool.with_hole(1024)};
    frame.packet->headers = headers;
    wire::encode(*frame.packet);
    if (written) frame.packet->bytes();
    classify(frame);
    const auto seen = std::tuple(frame.priority, frame.ip_offset, frame.hop_limit, frame.ecn,
                                 wire::source_of(*frame.packet), wire::destination_of(*frame.packet));
    if (frame.ip_offset != 0) {
        frame.flow = hash_flow(frame);
        frame.hop_limit /= 2;
        frame.ecn = wire::ecn::congestion;
        restamp(frame, pool);
    }
    EXPECT_EQ(frame.packet->unwritten(), !written);
    const std::span bytes = frame.packet->bytes();
    return std::tuple(seen, frame.flow, std::vector(bytes.begin(), bytes.end()));
}

TEST(Frames, FareTheSameWhetherTheirBytesAreWrittenOrNot) {
    wire::PacketPool pool;
    sim::Random random(1, "headers");
    for (int i = 0; i < 500; ++i) {
        const wire::Headers headers = any_headers(random);
        ASSERT_EQ(pass(pool, headers, false), pass(pool, headers, true));
    }
}

}  // namespace
}  // namespace rnicsim::fabric
