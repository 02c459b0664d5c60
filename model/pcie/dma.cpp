#include "model/pcie/dma.h"

#include <cstring>

namespace rnicsim::pcie {

using Step = sim::Callback<Transfer&>;

namespace {

[[gnu::noinline]] void keep_place(sim::DelayLine<Transfer>& line, Time time, Transfer transfer) {
    line.pass(time, std::move(transfer));
}

}  // namespace

Dma::Dma(Link& link, Bus& bus, LocalMemory local_memory)
    : local(std::move(local_memory)),
      link_(link),
      bus_(bus),
      waiting_writes_(link.scheduler(), Step::to<&Dma::start_write>(this)),
      waiting_reads_(link.scheduler(), Step::to<&Dma::start_read>(this)),
      writes_(link.scheduler(), Step::to<&Dma::land>(this)),
      reads_(link.scheduler(), Step::to<&Dma::fetch>(this)),
      fences_(link.scheduler(), Step::to<&Dma::finish>(this)) {}

void Dma::write(Time not_before, Transfer transfer) {
    last_write_start_ = std::max({last_write_start_, not_before, link_.now()});
    if (waiting_writes_.is_clear(not_before)) return start_write(transfer);
    keep_place(waiting_writes_, not_before, std::move(transfer));
}

void Dma::read(Time not_before, Transfer transfer) {
    if (fence_due_ && transfer.length != 0 && !local.holds(transfer.address, transfer.length)) [[unlikely]] {
        fence_due_ = false;
        transfer.order = Order::fenced;
    }
    if (!waiting_writes_.empty()) not_before = std::max(not_before, last_write_start_ + Time(1));
    if (waiting_reads_.is_clear(not_before)) return start_read(transfer);
    keep_place(waiting_reads_, not_before, std::move(transfer));
}

void Dma::write(Time not_before, std::uint64_t address, std::span<const std::uint8_t> bytes, Step done,
                std::uint64_t tag, Order order) {
    const auto length = static_cast<std::uint32_t>(bytes.size());
    wire::PacketPtr buffer = link_.context().packets.with_payload(length);
    std::memcpy(buffer->payload(), bytes.data(), length);
    write(not_before, {address, length, 0, std::move(buffer), done, tag, order});
}

void Dma::read(Time not_before, std::uint64_t address, std::uint32_t length, Step done, std::uint64_t tag,
               Order order) {
    read(not_before, {address, length, 0, link_.context().packets.with_payload(length), done, tag, order});
}

[[gnu::flatten, gnu::hot]] void Dma::start_write(Transfer& transfer) {
    if (transfer.length == 0) return keep_place(fences_, link_.writes_sent(), std::move(transfer));
    if (local.holds(transfer.address, transfer.length)) return write_locally(std::move(transfer));
    const Time landing = link_.write(transfer.address, transfer.length);
    if (link_.backlogged()) [[unlikely]] {
        backlog_.add(transfer.address, transfer.length, transfer.order, link_.writes_sent(), link_.now());
    }
    writes_.push(landing, std::move(transfer));
}

// Memory is sampled when the data arrives, which saves an event. PCIe allows it: later writes may pass a
// read.
void Dma::start_read(Transfer& transfer) {
    if (transfer.length == 0) return keep_place(reads_, Time{}, std::move(transfer));
    if (local.holds(transfer.address, transfer.length)) return read_locally(std::move(transfer));
    const Time behind =
        link_.backlogged() ? backlog_.cleared(transfer.address, transfer.length, transfer.order) : never;
    const Time arrival = link_.read(transfer.address, transfer.length, behind);
    reads_.push(arrival, std::move(transfer));
}

[[gnu::noinline]] void Dma::write_locally(Transfer transfer) {
    if (transfer.data() != nullptr) std::memcpy(local.at(transfer.address), transfer.data(), transfer.length);
    transfer.local = true;
    writes_.pass(link_.now(), std::move(transfer));
}

[[gnu::noinline]] void Dma::read_locally(Transfer transfer) {
    if (transfer.data() != nullptr) std::memcpy(transfer.data(), local.at(transfer.address), transfer.length);
    transfer.local = true;
    reads_.pass(link_.now(), std::move(transfer));
}

}  // namespace rnicsim::pcie
