#include "model/roce/datapath/atomic_unit.h"

#include <boost/endian/conversion.hpp>

namespace rnicsim::roce {
namespace {

constexpr std::size_t lock_count = 1024;  // for addresses, and as many for QPs

std::uint64_t address_lock(std::uint64_t address) { return sim::Random::mix(address) % lock_count; }

}  // namespace

AtomicUnit::AtomicUnit(nic::Core& core, nic::Translator& translator, Sequencer& sequencer)
    : Block(core, "atomics"),
      core_(core),
      translator_(translator),
      sequencer_(sequencer),
      cost_(core.config.time_of(core.config.cycles.atomic)) {}

[[gnu::noinline]] bool AtomicUnit::execute(const nic::Qp& qp, const wire::Packet& request,
                                           nic::Access access) {
    const wire::Headers& headers = request.headers;
    const Opcode opcode = wire::in_service(headers.bth.opcode, wire::Service::rc);
    if (opcode == Opcode::flush) access.length = std::min<std::uint64_t>(access.length, 1);
    mapping_.restart(now());
    if (!translator_.map(access, mapping_)) return false;
    // Aligned in the key but not on the bus, through a window or a badly made region.
    if (mapping_.pieces.size() > 1) return false;
    locks_.resize(2 * lock_count);
    const std::uint64_t address = mapping_.pieces.empty() ? 0 : mapping_.pieces.front().address;
    const std::uint64_t qp_lock = lock_count + qp.number() % lock_count;
    const bool direct = wire::info(opcode).atomic_eth && locks_[qp_lock].empty();
    const std::uint64_t operand = opcode == Opcode::atomic_write
                                      ? boost::endian::load_little_u64(request.payload())
                                      : headers.atomic.swap_or_add;
    enqueue(direct ? address_lock(address) : qp_lock, {qp.ref, opcode, headers.bth.psn, access, operand,
                                                       headers.atomic.compare, address, mapping_.ready});
    return true;
}

void AtomicUnit::enqueue(std::uint64_t lock, const Operation& operation) {
    locks_[lock].push(operation);
    if (locks_[lock].size() == 1) {
        start(lock);
    } else {
        ++lock_waits_;
    }
}

void AtomicUnit::start(std::uint64_t lock) {
    sim::Fifo<Operation>& waiting = locks_[lock];
    while (lock >= lock_count && !waiting.empty() && waiting.front().opcode != Opcode::flush) {
        if (waiting.front().opcode == Opcode::atomic_write) {
            finish(lock, nullptr);
        } else {
            const Operation atomic = waiting.pop();
            enqueue(address_lock(atomic.bus_address), atomic);
        }
    }
    if (waiting.empty()) return;
    Operation& operation = waiting.front();
    operation.locked = now();
    core_.dma.read(operation.ready, operation.bus_address,
                   static_cast<std::uint32_t>(operation.access.length),
                   sim::Callback<pcie::Transfer&>::to<&AtomicUnit::read_done>(this), lock);
}

// The next read is issued after this write, so it sees the new value.
void AtomicUnit::read_done(pcie::Transfer& transfer) {
    if (core_.follower != nullptr)
        core_.follower->unlocked(transfer.tag, now() - locks_[transfer.tag].front().locked);
    finish(transfer.tag, &transfer);
    start(transfer.tag);
}

void AtomicUnit::finish(std::uint64_t lock, const pcie::Transfer* read) {
    const Operation operation = locks_[lock].front();
    if (nic::Qp* qp = core_.objects.qps.find(operation.qp)) modify(*qp, operation, read);
    locks_[lock].pop();
}

void AtomicUnit::modify(nic::Qp& qp, const Operation& operation, const pcie::Transfer* read) {
    if (!translator_.allows(operation.access)) {
        warn("qp {:#x} {} broken off: {}", qp.number(), wire::info(operation.opcode).name,
             translator_.explain(operation.access));
        return sequencer_.break_off(qp, {operation.psn, wire::NakCode::remote_access});
    }
    if (read != nullptr && read->failed) return sequencer_.break_off(qp, {operation.psn});
    ++executed_;
    if (operation.opcode == Opcode::flush) return sequencer_.send(qp, AtomicResult{operation.psn});
    const std::uint64_t original = read != nullptr ? boost::endian::load_little_u64(read->data()) : 0;
    if (operation.opcode != Opcode::compare_swap || original == operation.compare) {
        std::array<std::uint8_t, sizeof original> value{};
        boost::endian::store_little_u64(
            value.data(), operation.operand + (operation.opcode == Opcode::fetch_add ? original : 0));
        core_.dma.write(std::max(now(), operation.ready) + cost_, operation.bus_address, value);
    }
    sequencer_.send(qp, AtomicResult{operation.psn, original});
}

}  // namespace rnicsim::roce
