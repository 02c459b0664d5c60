#pragma once

#include <rnicsim/time.h>

#include <cstdint>

#include "model/iwarp/config/config.h"
#include "model/nic/config/congestion.h"
#include "model/params/parameters.h"
#include "model/pcie/config/config.h"
#include "model/wire/address.h"

namespace rnicsim::nic {

// What a profile sets. Meanings, ranges and defaults are in declare().
struct Config {
    enum class Transport : std::uint8_t { roce, iwarp };

    pcie::Config pcie;
    Transport transport = Transport::roce;
    iwarp::Config iwarp;

    std::uint64_t clock = 0;
    struct Cycles {
        std::uint32_t doorbell = 0;
        std::uint32_t wqe = 0;
        std::uint32_t tx_latency = 0;
        std::uint32_t tx_packet = 0;
        std::uint32_t rx_latency = 0;
        std::uint32_t rx_packet = 0;
        std::uint32_t completion = 0;
        std::uint32_t atomic = 0;
        std::uint32_t command = 0;
        std::uint32_t reset = 0;
        std::uint32_t nak = 0;
        std::uint32_t rewind = 0;
        std::uint32_t reread = 0;
    } cycles;

    struct Caches {
        std::uint32_t qp_entries = 0;
        std::uint32_t cq_entries = 0;
        std::uint32_t key_entries = 0;
        std::uint32_t translation_entries = 0;
        std::uint32_t pages_per_entry = 0;
        std::uint32_t ways = 0;
        std::uint32_t outstanding_misses = 0;
        std::uint32_t qp_context_size = 0;
    } cache;

    struct Ece {
        std::uint32_t options = 0;  // bits of abi::ece_option; 0: the device has no ECE
        std::uint32_t vendor_id = 0;
        std::uint32_t window = 0;
        Time first_probe{};
        std::uint32_t paths = 0;
        Time report_delay{};
    } ece;
    DcqcnConfig dcqcn;
    DelayCcConfig delay_cc;

    std::uint32_t ports = 0;
    std::uint32_t max_qps = 0;
    std::uint32_t max_srqs = 0;
    std::uint32_t max_cqs = 0;
    std::uint32_t max_keys = 0;
    std::uint32_t max_rd_atomic = 0;
    std::uint32_t gid_entries = 0;

    std::uint32_t wqe_units = 0;
    std::uint32_t wqe_prefetch = 0;
    std::uint32_t tx_buffer = 0;
    std::uint32_t rx_buffer = 0;
    std::uint32_t scheduler_quantum = 0;
    std::uint32_t ack_request_interval = 0;
    Time ack_coalescing{};
    double timeout_spread = 0;
    Time port_latency{};
    Time twin_jitter{};

    bool speaks_iwarp() const { return transport == Transport::iwarp; }
    Time time_of(std::uint32_t cycle_count) const {
        return Time(static_cast<std::int64_t>(1e12 * cycle_count / static_cast<double>(clock)));
    }
    std::uint64_t cycles_at(Time time) const {
        return static_cast<std::uint64_t>(static_cast<unsigned __int128>(time.count()) * clock /
                                          1'000'000'000'000);
    }
};

// Keys are relative to `nic.`. The defaults are the profile cx5-100g.
void declare(params::Parameters& parameters, Config& config);
Config default_config();

// One NIC in its place.
struct Setup {
    Config config;
    wire::Mac mac{};
    std::uint64_t port_bits_per_second = 0;
    std::uint32_t ethernet_mtu = 0;
    bool enabled = true;  // memory space, bus mastering and MSI-X are on from the start
    bool pfc = true;      // a full receive buffer pauses the link rather than drop frames

    // Ports count from 0.
    wire::Mac mac_of(unsigned port) const {
        wire::Mac own = mac;
        own[2] = static_cast<std::uint8_t>(own[2] + port);
        return own;
    }
};

}  // namespace rnicsim::nic
