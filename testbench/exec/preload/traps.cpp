// What programs do without a call: reading the TSC, and spinning on memory.
//
// The simulator sends SIGURG to a thread that keeps its turn for long. The thread then steps through a few
// instructions. Nothing else runs meanwhile, so a loop whose laps are all alike can only be waiting for a
// write to memory. Host time decides when that is noticed, and nothing else.
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "testbench/exec/preload/lap_reads.h"
#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {

#ifdef __x86_64__
namespace {

constexpr greg_t trap_flag = 0x100;
constexpr greg_t arithmetic_flags = 0x8d5;
constexpr unsigned longest_lap = 48;
// Among three numbers in a row the parity flag changes, so a branch on a counter shows within three laps.
constexpr unsigned laps_needed = 3;
// A loop that counts may also be a search. It is taken for a spin once so many probes of a turn have met it.
constexpr unsigned sightings_needed = 12;

// A loop at the instruction where stepping began.
struct Lap {
    std::array<greg_t, REG_RIP> registers{};
    std::uint64_t path = 0;
    std::uint64_t flags = 0;    // at each branch
    std::uint64_t scratch = 0;  // vector registers, and the top of the stack
};

struct Stepper {
    bool active = false;
    bool resumed = false;  // this loop has just been parked
    bool counts = false;
    bool bounded = false;  // a branch depends on the counter
    greg_t anchor = 0;
    unsigned laps = 0;
    unsigned steps = 0;
    unsigned most_steps = 0;
    std::uint64_t path = 0;
    std::uint64_t flags = 0;
    greg_t lowest = 0;  // address, which names the loop
    Lap last;
    LapReads reads;
    greg_t parked_loop = 0;
    greg_t woken_loop = 0;  // by a write
    greg_t counting_loop = 0;
    unsigned sightings = 0;
};

// On a busy machine the simulator gets no CPU to send a probe while the thread spins. A timer needs none.
struct ProbeTimer {
    static constexpr itimerspec schedule{.it_interval = {0, 200'000}, .it_value = {0, 15'000}};
    static constexpr unsigned turns_after_spin = 32;
    static constexpr unsigned probes_in_turn = 3;

    int id = -1;
    unsigned turns = 0;   // that are left
    unsigned probes = 0;  // that are left; it runs unless this is 0
};

constinit thread_local Stepper stepper;
constinit thread_local ProbeTimer probe_timer;

void set_probe_timer(bool on) {
    static constexpr itimerspec off{};
    const int error = errno;
    if (probe_timer.id < 0) {
        sigevent event{.sigev_value = {.sival_ptr = &probe_timer},
                       .sigev_signo = SIGURG,
                       .sigev_notify = SIGEV_THREAD_ID};
        event._sigev_un._tid = gettid();
        system_call(SYS_timer_create, CLOCK_MONOTONIC, &event, &probe_timer.id);
    }
    probe_timer.probes = on ? ProbeTimer::probes_in_turn : 0;
    system_call(SYS_timer_settime, probe_timer.id, 0, on ? &ProbeTimer::schedule : &off, nullptr);
    errno = error;
}

const std::uint8_t* code_at(const mcontext_t& machine) {
    return reinterpret_cast<const std::uint8_t*>(machine.gregs[REG_RIP]);
}

bool is_rdtsc(const std::uint8_t* code) { return code[0] == 0x0f && code[1] == 0x31; }
bool is_rdtscp(const std::uint8_t* code) { return code[0] == 0x0f && code[1] == 0x01 && code[2] == 0xf9; }
bool is_system_call(const std::uint8_t* code) { return code[0] == 0x0f && code[1] == 0x05; }
bool is_branch(const std::uint8_t* code) {
    return (code[0] & 0xf0) == 0x70 || (code[0] == 0x0f && (code[1] & 0xf0) == 0x80);
}

// System calls and pushf would carry the trap flag elsewhere, and a string instruction looks like a loop.
bool can_step(const std::uint8_t* code) {
    const std::uint8_t* string = code + ((code[0] & 0xfe) != 0xf2 ? 0 : (code[1] & 0xf0) == 0x40 ? 2 : 1);
    const bool repeats = string != code && *string >= 0xa4 && *string <= 0xaf;
    return !repeats && !is_system_call(code) && code[0] != 0x9c && !is_rdtsc(code) && !is_rdtscp(code);
}

std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    return (hash ^ value ^ hash >> 29) * 0x100000001b3;
}

std::uint64_t mix_bytes(std::uint64_t hash, const void* bytes, std::size_t size) {
    for (const std::uint8_t byte : std::span(static_cast<const std::uint8_t*>(bytes), size))
        hash = mix(hash, byte);
    return hash;
}

Lap end_lap(const mcontext_t& machine) {
    constexpr greg_t red_zone = 128;
    Lap lap{.path = stepper.path, .flags = stepper.flags};
    std::copy_n(machine.gregs, lap.registers.size(), lap.registers.begin());
    lap.scratch = mix_bytes(0, machine.fpregs->_xmm, sizeof machine.fpregs->_xmm);
    // As far up as is surely mapped.
    const greg_t top = std::min(machine.gregs[REG_RSP] + red_zone, machine.gregs[REG_RSP] | 0xfff);
    const greg_t bottom = machine.gregs[REG_RSP] - red_zone;
    lap.scratch = mix_bytes(lap.scratch, reinterpret_cast<const void*>(bottom), top - bottom);
    return lap;
}

// Whether the laps are the same but for counters.
bool alike(const Lap& before, const Lap& after) {
    stepper.bounded |= before.flags != after.flags;
    stepper.counts |=
        stepper.bounded || before.registers != after.registers || before.scratch != after.scratch;
    return before.path == after.path &&
           std::equal(before.registers.begin(), before.registers.end(), after.registers.begin(),
                      [](std::uint64_t a, std::uint64_t b) { return b - a + 1 <= 2; });
}

void begin_stepping(const mcontext_t& machine, unsigned most_steps, bool resumed) {
    stepper.resumed = resumed;
    stepper.counts = stepper.bounded = false;
    stepper.anchor = stepper.lowest = machine.gregs[REG_RIP];
    stepper.laps = stepper.steps = 0;
    stepper.most_steps = most_steps;
    stepper.reads = {};
    stepper.path = stepper.flags = 0;
}

bool surely_spins() {
    if (!stepper.counts || stepper.lowest == stepper.woken_loop) return true;
    if (stepper.counting_loop != stepper.lowest) stepper.sightings = 0;
    stepper.counting_loop = stepper.lowest;
    return ++stepper.sightings >= sightings_needed;
}

// Each of these returns whether to go on stepping.
bool finish_lap(const mcontext_t& machine) {
    const Lap lap = end_lap(machine);
    if (stepper.laps++ != 0 && !alike(stepper.last, lap)) return false;
    const unsigned length = stepper.steps;
    const LapReads reads = std::exchange(stepper.reads, {});
    stepper.last = lap;
    stepper.steps = 0;
    stepper.path = stepper.flags = 0;
    const bool known = stepper.lowest == stepper.parked_loop && !stepper.counts;
    if (stepper.laps < (known ? 2 : laps_needed)) return true;
    if (!surely_spins()) return false;
    stepper.parked_loop = stepper.lowest;
    stepper.active = false;
    probe_timer.turns = 0;
    const unsigned sightings = stepper.sightings;
    using Kind = exec::Park::Kind;
    const Woken woken = park({.kind = stepper.bounded   ? Kind::bounded_spin
                                      : stepper.resumed ? Kind::same_spin
                                                        : Kind::spin,
                              .what = "a write to the memory that it spins on",
                              .counts = stepper.counts,
                              .reads = stepper.counts ? exec::SpinReads{} : reads.all()});
    stepper.sightings = sightings;
    if (woken == Woken::look_again) stepper.woken_loop = stepper.lowest;
    probe_timer.turns = ProbeTimer::turns_after_spin;
    begin_stepping(machine, length, true);
    return woken == Woken::look_again;
}

bool note_step(const mcontext_t& machine) {
    const std::uint8_t* code = code_at(machine);
    if (this_thread().busy != 0 || ++stepper.steps > stepper.most_steps || !can_step(code)) return false;
    stepper.lowest = std::min(stepper.lowest, machine.gregs[REG_RIP]);
    stepper.path = mix(stepper.path, machine.gregs[REG_RIP]);
    stepper.reads.note(machine);
    if (is_branch(code)) stepper.flags = mix(stepper.flags, machine.gregs[REG_EFL] & arithmetic_flags);
    return true;
}

void set_stepping(mcontext_t& machine, bool on) {
    stepper.active = on;
    machine.gregs[REG_EFL] = (machine.gregs[REG_EFL] & ~trap_flag) | (on ? trap_flag : 0);
}

mcontext_t& machine_of(void* context) { return static_cast<ucontext_t*>(context)->uc_mcontext; }

void on_step(int signal, siginfo_t* info, void* context) {
    if (info->si_code != TRAP_TRACE) return pass_on(signal, info, context);
    mcontext_t& machine = machine_of(context);
    const bool go_on = stepper.active && (machine.gregs[REG_RIP] != stepper.anchor || finish_lap(machine));
    set_stepping(machine, go_on && note_step(machine));
}

void on_probe(int signal, siginfo_t* info, void* context) {
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &probe_timer) {
        if (probe_timer.probes != 0 && --probe_timer.probes == 0) set_probe_timer(false);
    } else if (info->si_code != SI_TKILL || info->si_pid != welcome().simulator) {
        return pass_on(signal, info, context);
    }
    if (stepper.active || !lockstep()) return;
    mcontext_t& machine = machine_of(context);
    greg_t* registers = machine.gregs;
    // A call that the probe has interrupted is about to be made again.
    if (is_system_call(code_at(machine)) && this_thread().busy == 0 &&
        !await_inner_call(registers[REG_RAX],
                          {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10]})) {
        registers[REG_RAX] = -EINTR;
        registers[REG_RIP] += 2;
    }
    begin_stepping(machine, longest_lap, false);
    set_stepping(machine, note_step(machine));
}

void on_fault(int signal, siginfo_t* info, void* context) {
    mcontext_t& machine = machine_of(context);
    const std::uint8_t* code = code_at(machine);
    set_stepping(machine, false);
    if (info->si_code != SI_KERNEL || (!is_rdtsc(code) && !is_rdtscp(code)))
        return pass_on(signal, info, context);
    const std::uint64_t cycles = read_cycles();
    machine.gregs[REG_RAX] = static_cast<greg_t>(cycles & 0xffffffff);
    machine.gregs[REG_RDX] = static_cast<greg_t>(cycles >> 32);
    if (is_rdtscp(code)) machine.gregs[REG_RCX] = 0;
    machine.gregs[REG_RIP] += is_rdtsc(code) ? 2 : 3;
}

}  // namespace

void install_traps() {
    reserve_signal(SIGSEGV, on_fault);
    reserve_signal(SIGTRAP, on_step);
    reserve_signal(SIGURG, on_probe);
    trap_cycle_counter(true);
}

void begin_turn() {
    if (probe_timer.turns == 0) return;
    --probe_timer.turns;
    set_probe_timer(true);
}

void end_turn() {
    stepper.sightings = 0;
    if (probe_timer.probes != 0) set_probe_timer(false);
}

void forget_probe_timer(bool forked) {
    if (!forked && probe_timer.id >= 0) system_call(SYS_timer_delete, probe_timer.id);
    probe_timer = {};
}

void trap_cycle_counter(bool on) { prctl(PR_SET_TSC, on ? PR_TSC_SIGSEGV : PR_TSC_ENABLE); }
#else
// The simulator offers only the real clock here.
void install_traps() {}
void begin_turn() {}
void end_turn() {}
void forget_probe_timer(bool /*forked*/) {}
void trap_cycle_counter(bool /*on*/) {}
#endif

}  // namespace rnicsim::preload
