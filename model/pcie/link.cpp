#include "model/pcie/link.h"

#include <bit>

#include "model/pcie/config/rate.h"

namespace rnicsim::pcie {

Link::Link(const Block& parent, const Config& config)
    : Block(parent, "pcie"),
      config_(config),
      rate_(usable_bits_per_second(config)),
      log_max_payload_(static_cast<unsigned>(std::countr_zero(config.max_payload))),
      request_time_(rate_.time_for(config.request_overhead)),
      queue_time_(rate_.time_for(config.write_queue)),
      tags_(config.outstanding_reads) {}

// TLPs carry whole 4-byte words and end at multiples of the maximum payload.
std::uint64_t Link::link_bytes(std::uint64_t address, std::uint32_t length, std::uint32_t overhead) const {
    const std::uint64_t first = address & (config_.max_payload - 1);
    const std::uint64_t last = first + length - 1;
    return 4 * (last / 4 - first / 4 + 1) + overhead * ((last >> log_max_payload_) + 1);
}

Time Link::write(std::uint64_t address, std::uint32_t length) {
    const std::uint64_t bytes = link_bytes(address, length, config_.request_overhead);
    upstream_bytes_ += bytes;
    writes_sent_ = upstream_idle_ = std::max(upstream_idle_, now()) + rate_.time_for(bytes);
    return writes_sent_ + config_.latency;
}

Time Link::read(std::uint64_t address, std::uint32_t length, Time behind) {
    const std::uint32_t whole = config_.max_read_request;
    const std::uint32_t head = std::min(length, static_cast<std::uint32_t>(-address & (whole - 1)));
    const std::uint32_t tail = (length - head) & (whole - 1);
    upstream_idle_ = std::max(upstream_idle_, now());
    const Time start = std::min(upstream_idle_, std::max({behind, now() + queue_time_, requests_sent_}));
    requests_sent_ = start;
    if (head != 0) request(1, link_bytes(address, head, config_.completion_overhead));
    if (length - head >= whole) {
        request((length - head) / whole, link_bytes(0, whole, config_.completion_overhead));
    }
    if (tail != 0) request(1, link_bytes(0, tail, config_.completion_overhead));
    // The writes that it has passed keep their times, so later ones make up for it.
    upstream_idle_ += requests_sent_ - start;
    return downstream_idle_ + config_.latency;
}

void Link::request(std::uint32_t count, std::uint64_t completion_bytes) {
    const Time until_data = request_time_ + config_.latency + config_.memory_latency;
    const Time completion_time = rate_.time_for(completion_bytes);
    const Time latency = config_.latency;
    const Time request_time = request_time_;
    Time upstream = requests_sent_;
    Time downstream = downstream_idle_;
    auto tag = next_tag_;
    for (std::uint32_t i = 0; i < count; ++i) {
        // A request that waits for a tag lets writes pass, so it holds the link no longer than any other.
        if (*tag > upstream) [[unlikely]] {
            ++tag_stalls_;
            downstream = std::max(downstream, *tag + until_data);
        }
        downstream = std::max(downstream, upstream + until_data) + completion_time;
        upstream += request_time;
        *tag = downstream + latency;
        if (++tag == tags_.end()) tag = tags_.begin();
    }
    next_tag_ = tag;
    requests_sent_ = upstream;
    downstream_idle_ = downstream;
    read_requests_ += count;
    upstream_bytes_ += std::uint64_t{count} * config_.request_overhead;
    downstream_bytes_ += count * completion_bytes;
}

Time Link::read_after(Time earliest, std::uint32_t length) {
    const Time alone = request_time_ + 2 * config_.latency + config_.memory_latency +
                       rate_.time_for(link_bytes(0, length, config_.completion_overhead));
    return std::max(read(0, length, Time{}), earliest + alone);
}

// It slips in ahead of the completions that memory has yet to make, and delays them by its own length.
// A CPU combines its stores within a cache line only, so each line is a TLP.
Time Link::mmio_write(Time time, std::uint32_t length) {
    constexpr std::uint32_t cache_line = 64;
    const std::uint32_t more_lines = (std::max(length, 1U) - 1) / cache_line;
    const std::uint64_t bytes =
        (length + 3) / 4 * 4 + std::uint64_t{config_.request_overhead} * (1 + more_lines);
    const Time duration = rate_.time_for(bytes);
    downstream_bytes_ += bytes;
    if (downstream_idle_ > time) downstream_idle_ += duration;
    mmio_idle_ = std::max(mmio_idle_, time) + duration;
    // The link is free between the lines, but later writes must not take effect sooner.
    mmio_done_ = std::max({mmio_done_, mmio_idle_, time + more_lines * config_.mmio_line_time});
    return mmio_done_ + config_.latency;
}

Time Link::mmio_read(Time time, std::uint32_t length) {
    const std::uint64_t bytes = link_bytes(0, length, config_.completion_overhead);
    downstream_bytes_ += config_.request_overhead;
    upstream_bytes_ += bytes;
    mmio_idle_ = std::max(mmio_idle_, time) + request_time_;
    return std::max(std::max(mmio_idle_, mmio_done_) + config_.latency, upstream_idle_) +
           rate_.time_for(bytes) + config_.latency;
}

}  // namespace rnicsim::pcie
