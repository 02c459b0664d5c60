// The timing of a PCIe link and the memory behind it. Each direction is a queue of TLPs, kept as the time
// at which it falls idle, so a transfer costs arithmetic and no event.
#pragma once

#include <vector>

#include "model/pcie/config/config.h"
#include "model/sim/block.h"
#include "model/sim/rate.h"

namespace rnicsim::pcie {

class Link : public sim::Block {
public:
    Link(const Block& parent, const Config& config);

    // A DMA write that starts now; returns when it takes effect in host memory.
    Time write(std::uint64_t address, std::uint32_t length);
    // A DMA read that starts now; returns when its last byte reaches the NIC. It passes the writes
    // that leave after `behind` and do not fit into `write_queue`.
    Time read(std::uint64_t address, std::uint32_t length, Time behind = never);
    // The same, for a read that depends on no write, cannot start before `earliest` and holds up no other
    // meanwhile.
    Time read_after(Time earliest, std::uint32_t length);

    // When the CPU's write, issued at `time`, reaches the NIC.
    Time mmio_write(Time time, std::uint32_t length);
    // When the CPU has the answer to its read.
    Time mmio_read(Time time, std::uint32_t length);

    // When the last write so far will have left the NIC.
    Time writes_sent() const { return writes_sent_; }
    // Whether more waits than fits into `write_queue`.
    bool backlogged() const { return upstream_idle_ > now() + queue_time_; }
    // Of each direction, for TLPs.
    const sim::Rate& rate() const { return rate_; }

private:
    std::uint64_t link_bytes(std::uint64_t address, std::uint32_t length, std::uint32_t overhead) const;
    void request(std::uint32_t count, std::uint64_t completion_bytes);

    const Config config_;
    const sim::Rate rate_;
    const unsigned log_max_payload_;
    const Time request_time_;
    const Time queue_time_;
    Time upstream_idle_{};
    Time requests_sent_{};
    Time downstream_idle_{};
    Time mmio_idle_{};
    Time mmio_done_{};
    Time writes_sent_{};
    std::vector<Time> tags_;  // when each is free again, oldest first from `next_tag_`
    std::vector<Time>::iterator next_tag_ = tags_.begin();

    std::uint64_t upstream_bytes_ =
        own_counter(upstream_bytes_, "upstream_bytes", "Bytes towards the host, TLP overhead included");
    std::uint64_t downstream_bytes_ =
        own_counter(downstream_bytes_, "downstream_bytes", "Bytes towards the NIC, TLP overhead included");
    std::uint64_t read_requests_ = own_counter(read_requests_, "read_requests", "Read request TLPs");
    std::uint64_t tag_stalls_ =
        own_counter(tag_stalls_, "tag_stalls", "Read requests that waited for outstanding_reads");
};

}  // namespace rnicsim::pcie
