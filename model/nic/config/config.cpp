#include "model/nic/config/config.h"

#include "model/nic/config/ece_options.h"

namespace rnicsim::nic {
namespace {

constexpr std::string_view fitted_latency = "fitted: ConnectX-5 latencies";

void declare_cycles(params::Parameters& p, Config::Cycles& c) {
    constexpr std::string_view most = "1000000000";
    p.integer("cycles.doorbell", c.doorbell,
              {"20", "0", most, "Decoding a doorbell or a pushed WQE", "assumed"});
    p.integer("cycles.wqe", c.wqe,
              {"233", "0", most, "How long a send WQE holds one of wqe_units; it adds no latency",
               "fitted: eRPC's READ rate over 112 QPs"});
    p.integer("cycles.tx_latency", c.tx_latency,
              {"110", "0", most, "Depth of the transmit pipeline", fitted_latency});
    p.integer("cycles.tx_packet", c.tx_packet,
              {"8", "1", most, "Least time between packets entering the transmit pipeline", "assumed"});
    p.integer("cycles.rx_latency", c.rx_latency,
              {"110", "0", most, "Depth of the receive pipeline", fitted_latency});
    p.integer("cycles.rx_packet", c.rx_packet,
              {"6", "1", most, "Least time between packets entering the receive pipeline", "assumed"});
    p.integer("cycles.completion", c.completion, {"20", "0", most, "Making a CQE", "assumed"});
    p.integer("cycles.atomic", c.atomic,
              {"14", "0", most, "An atomic's work between its read and its write",
               "fitted: ConnectX-5 atomic rate"});
    p.integer("cycles.command", c.command, {"2000", "0", most, "Running a command", "assumed"});
    p.integer("cycles.reset", c.reset, {"10000", "0", most, "Resetting the device", "assumed"});
    p.integer("cycles.nak", c.nak,
              {"1700", "0", most, "Making a sequence-error NAK, on top of the pipelines",
               "derived: Lumina, 2 us to generate a NAK"});
    p.integer("cycles.rewind", c.rewind,
              {"3000", "0", most, "Going back to an earlier PSN, on top of the pipelines",
               "derived: Lumina, 2 to 6 us to react to a NAK"});
    p.integer("cycles.reread", c.reread,
              {"3000", "0", most, "Asking again for a lost READ or atomic response, on top of the pipelines",
               "assumed"});
}

void declare_caches(params::Parameters& p, Config::Caches& c) {
    constexpr std::string_view most = "1048576";
    p.integer("cache.qp_entries", c.qp_entries,
              {"5400", "1", most, "QP contexts held on the NIC", "derived: eRPC, about 2 MB at 375 B each"});
    p.integer("cache.cq_entries", c.cq_entries,
              {"1024", "1", most, "CQ contexts held on the NIC", "assumed"});
    p.integer("cache.key_entries", c.key_entries,
              {"1024", "1", most, "Memory keys held on the NIC", "assumed"});
    p.integer("cache.translation_entries", c.translation_entries,
              {"2048", "1", most, "Groups of page translations held on the NIC", "assumed"});
    p.integer("cache.pages_per_entry", c.pages_per_entry,
              {"32", "1", "512", "Page translations fetched and cached as one group", "assumed", true});
    p.integer("cache.ways", c.ways,
              {"2", "1", "64", "Associativity of each cache",
               "fitted: eRPC's READ rate falls long before the cache is full"});
    p.integer("cache.outstanding_misses", c.outstanding_misses,
              {"12", "1", "1024", "Misses of one cache that are served at once", "assumed"});
    p.size("cache.qp_context_size", c.qp_context_size,
           {"375", "1", "4KiB", "Bytes read on a QP context miss", "derived: eRPC, state per connection"});
}

}  // namespace

void declare(params::Parameters& p, Config& c) {
    p.choice("transport", c.transport,
             {{"roce", Config::Transport::roce}, {"iwarp", Config::Transport::iwarp}},
             {"roce", "", "", "The RDMA transport", ""});
    pcie::declare(p, c.pcie);
    iwarp::declare(p, c.iwarp);
    p.frequency("clock", c.clock, {"1GHz", "1MHz", "100GHz", "The clock that nic.cycles counts", "assumed"});
    declare_cycles(p, c.cycles);
    declare_caches(p, c.cache);
    declare_ece(p, c.ece);
    declare(p, c.dcqcn);
    declare(p, c.delay_cc);
    p.integer("ports", c.ports, {"1", "1", "2", "Ethernet ports; they share the PCIe link", "assumed"});
    p.integer("max_srqs", c.max_srqs,
              {"65536", "1", "8388608", "Shared receive queues that can exist", "assumed"});
    p.integer("max_qps", c.max_qps, {"262144", "1", "8388608", "QPs that can exist", "assumed"});
    p.integer("max_cqs", c.max_cqs, {"262144", "1", "8388608", "CQs that can exist", "assumed"});
    p.integer("max_keys", c.max_keys, {"1048576", "1", "8388608", "Memory keys that can exist", "assumed"});
    p.integer("max_rd_atomic", c.max_rd_atomic,
              {"16", "1", "255", "Most outstanding READs and atomics per QP",
               "derived: perftest's report on a ConnectX-5"});
    p.integer("gid_entries", c.gid_entries,
              {"256", "4", "4096", "Entries in each port's GID table", "assumed"});
    p.integer(
        "wqe_units", c.wqe_units,
        {"10", "1", "1024", "Send WQEs that are processed at once; each waits there for its QP's context",
         "fitted: eRPC's READ rate over 4480 QPs"});
    p.integer("wqe_prefetch", c.wqe_prefetch,
              {"32", "1", "1024", "WQEs of one queue that are fetched ahead of their use", "assumed"});
    p.size(
        "tx_buffer", c.tx_buffer,
        {"32KiB", "4KiB", "16MiB", "Packets of one priority between the scheduler and the wire", "assumed"});
    p.size("rx_buffer", c.rx_buffer,
           {"256KiB", "16KiB", "1GiB",
            "Packets between the wire and host memory; when it is full the NIC pauses its link, or drops "
            "without PFC",
            "assumed"});
    p.size("scheduler_quantum", c.scheduler_quantum,
           {"4KiB", "64", "1MiB", "Bytes that a QP may send in each round", "assumed"});
    p.integer("ack_request_interval", c.ack_request_interval,
              {"32", "1", "65536", "A long message asks for an ACK once in so many packets",
               "derived: a ConnectX sent about one ACK per 28 packets"});
    p.time("ack_coalescing", c.ack_coalescing,
           {"500ns", "0ns", "1ms", "Least time between a QP's ACKs; those in between are merged", "assumed"});
    p.fraction(
        "timeout_spread", c.timeout_spread,
        {"0%", "0%", "100%",
         "An ACK timer runs up to this much longer, at random; InfiniBand allows four times the timeout",
         "assumed"});
    p.describe_default("timeout_spread", "10% without network.pfc, else 0%");
    p.time("port_latency", c.port_latency, {"50ns", "0ns", "100us", "MAC and PHY, each way", fitted_latency});
    p.time("twin_jitter", c.twin_jitter,
           {"0ns", "0ns", "10us",
            "For verification: the GID table, QP engine and ICRC push back and answer late, at random up to "
            "this",
            "assumed"});
}

Config default_config() {
    Config config;
    params::Parameters parameters;
    declare(parameters, config);
    return config;
}

}  // namespace rnicsim::nic
