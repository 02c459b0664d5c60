// Waits between threads. None may block in the kernel, since the thread that would end it has no turn.
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <threads.h>

#include <atomic>
#include <bit>
#include <cstdarg>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

constinit std::atomic<unsigned> lock_waiters{0};
constinit std::atomic<std::uint32_t> last_token{0};

Woken await_release(const char* what, Nanoseconds deadline) {
    return park({.kind = exec::Park::Kind::release, .what = what, .deadline = deadline});
}

// `attempt` gives EBUSY while the lock is taken.
template <typename Attempt>
int acquire(const char* what, Nanoseconds deadline, Attempt attempt) {
    for (;;) {
        if (const int result = attempt(); result != EBUSY) return result;
        ++lock_waiters;
        const Woken woken = await_release(what, deadline);
        --lock_waiters;
        if (woken == Woken::timed_out) return ETIMEDOUT;
    }
}

// Waiters go first, or a thread that takes the lock again before its next call would starve them.
int after_unlock(int result, bool shared) {
    if (shared) this_thread().news.released = true;
    if (lock_waiters != 0) yield(exec::Yield::After::release);
    return result;
}

int lock_mutex(pthread_mutex_t* mutex, Nanoseconds deadline) {
    return acquire("a mutex", deadline, [mutex] {
        if (const int result = pthread_mutex_trylock(mutex); result != EBUSY) return result;
        // This tells EDEADLK too.
        const timespec past{};
        const int result = RNICSIM_REAL(pthread_mutex_timedlock)(mutex, &past);
        return result == ETIMEDOUT ? EBUSY : result;
    });
}

// libc never waits on a condition in lockstep, so its first word is free to count signals.
std::atomic_ref<unsigned> signals_of(pthread_cond_t* condition) {
    return std::atomic_ref(*reinterpret_cast<unsigned*>(condition));
}

int wait_for_condition(pthread_cond_t* condition, pthread_mutex_t* mutex, Nanoseconds deadline) {
    const unsigned seen = signals_of(condition);
    pthread_testcancel();
    if (const int error = RNICSIM_REAL(pthread_mutex_unlock)(mutex)) return error;
    this_thread().news.released |= lock_waiters != 0;
    for (bool first = true;; first = false) {
        const Woken woken = await_release("a condition variable", deadline);
        if (woken == Woken::timed_out && first) found_nothing();
        // A thread is cancelled with the mutex held.
        if (const int error = lock_mutex(mutex, no_deadline)) return error;
        pthread_testcancel();
        if (signals_of(condition) != seen) return 0;
        if (woken == Woken::timed_out) return ETIMEDOUT;
        RNICSIM_REAL(pthread_mutex_unlock)(mutex);
        this_thread().news.released |= lock_waiters != 0;
    }
}

int signal_condition(pthread_cond_t* condition) {
    ++signals_of(condition);
    this_thread().news.released = true;
    return 0;
}

int wait_for_semaphore(sem_t* semaphore, Nanoseconds deadline) {
    for (;;) {
        pthread_testcancel();
        if (RNICSIM_REAL(sem_trywait)(semaphore) == 0) return 0;
        if (errno != EAGAIN) return -1;
        const Woken woken = await_release("a semaphore", deadline);
        if (woken == Woken::timed_out) return fail_with(ETIMEDOUT);
        if (woken == Woken::interrupted) return fail_with(EINTR);
    }
}

struct Barrier {
    unsigned count;
    std::atomic<unsigned> arrived;
    std::atomic<unsigned> round;
    std::atomic<unsigned> inside;
};
static_assert(sizeof(Barrier) <= sizeof(pthread_barrier_t));

struct ThreadStart {
    void* (*body)(void*);
    void* argument;
    std::uint32_t token;
};

void* start_thread(void* pointer) {
    const ThreadStart start = *static_cast<ThreadStart*>(pointer);
    join_simulation(start.token, false);
    delete static_cast<ThreadStart*>(pointer);
    return start.body(start.argument);
}

long wait_for_futex(const std::uint32_t* word, int operation, std::uint32_t expected, const timespec* time) {
    if (*word != expected) return fail_with(EAGAIN);
    const clockid_t clock = (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    const bool relative = (operation & FUTEX_CMD_MASK) == FUTEX_WAIT;
    const Nanoseconds deadline = relative ? deadline_after(time) : deadline_at(clock, time);
    if (await_release("a futex", deadline) == Woken::interrupted) return fail_with(EINTR);
    return deadline <= simulated_now() ? fail_with(ETIMEDOUT) : 0;
}

}  // namespace

RNICSIM_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                                  void* argument) noexcept {
    if (!lockstep()) return RNICSIM_REAL(pthread_create)(thread, attributes, body, argument);
    const std::uint32_t token = ++last_token;
    auto* start = new (std::nothrow) ThreadStart{body, argument, token};
    if (start == nullptr) return EAGAIN;
    const Busy busy;
    if (const int error = RNICSIM_REAL(pthread_create)(thread, attributes, start_thread, start)) {
        delete start;
        return error;
    }
    call(exec::Born{getpid(), token});
    return 0;
}

// libc's would start it unannounced. Its result is joined from the same register.
RNICSIM_EXPORT int thrd_create(thrd_t* thread, thrd_start_t body, void* argument) {
    if (!lockstep()) return RNICSIM_REAL(thrd_create)(thread, body, argument);
    return pthread_create(thread, nullptr, std::bit_cast<void* (*)(void*)>(body), argument) == 0
               ? thrd_success
               : thrd_error;
}

RNICSIM_EXPORT int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock,
                                        const timespec* time) {
    if (!lockstep()) return RNICSIM_REAL(pthread_clockjoin_np)(thread, result, clock, time);
    if (pthread_equal(thread, pthread_self()) != 0) return EDEADLK;
    for (;;) {
        pthread_testcancel();
        if (const int error = pthread_tryjoin_np(thread, result); error != EBUSY) return error;
        if (await_release("a thread to end", deadline_at(clock, time)) == Woken::timed_out) return ETIMEDOUT;
    }
}

RNICSIM_EXPORT int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* time) {
    return pthread_clockjoin_np(thread, result, CLOCK_REALTIME, time);
}

RNICSIM_EXPORT int pthread_join(pthread_t thread, void** result) {
    return pthread_clockjoin_np(thread, result, CLOCK_REALTIME, nullptr);
}

RNICSIM_EXPORT int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
    return lockstep() ? lock_mutex(mutex, no_deadline) : RNICSIM_REAL(pthread_mutex_lock)(mutex);
}

RNICSIM_EXPORT int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                           const timespec* time) noexcept {
    if (!lockstep()) return RNICSIM_REAL(pthread_mutex_clocklock)(mutex, clock, time);
    return lock_mutex(mutex, deadline_at(clock, time));
}

RNICSIM_EXPORT int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* time) noexcept {
    return pthread_mutex_clocklock(mutex, CLOCK_REALTIME, time);
}

RNICSIM_EXPORT int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
    constexpr int process_shared = 128;
    const bool shared = (mutex->__data.__kind & process_shared) != 0;
    return after_unlock(RNICSIM_REAL(pthread_mutex_unlock)(mutex), shared);
}

RNICSIM_EXPORT int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
    if (!lockstep()) return RNICSIM_REAL(pthread_spin_lock)(lock);
    return acquire("a spin lock", no_deadline, [lock] { return pthread_spin_trylock(lock); });
}

RNICSIM_EXPORT int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
    return after_unlock(RNICSIM_REAL(pthread_spin_unlock)(lock), false);
}

RNICSIM_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
    if (!lockstep()) return RNICSIM_REAL(pthread_rwlock_rdlock)(lock);
    return acquire("a read lock", no_deadline, [lock] { return pthread_rwlock_tryrdlock(lock); });
}

RNICSIM_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
    if (!lockstep()) return RNICSIM_REAL(pthread_rwlock_wrlock)(lock);
    return acquire("a write lock", no_deadline, [lock] { return pthread_rwlock_trywrlock(lock); });
}

RNICSIM_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
    const bool shared = lock->__data.__shared != 0;
    return after_unlock(RNICSIM_REAL(pthread_rwlock_unlock)(lock), shared);
}

RNICSIM_EXPORT int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
    if (!lockstep()) return RNICSIM_REAL(pthread_cond_wait)(condition, mutex);
    return wait_for_condition(condition, mutex, no_deadline);
}

RNICSIM_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                                          const timespec* time) {
    if (!lockstep()) return RNICSIM_REAL(pthread_cond_clockwait)(condition, mutex, clock, time);
    return wait_for_condition(condition, mutex, deadline_at(clock, time));
}

RNICSIM_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                          const timespec* time) {
    constexpr unsigned monotonic = 2;
    const clockid_t clock = (condition->__data.__wrefs & monotonic) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    return pthread_cond_clockwait(condition, mutex, clock, time);
}

RNICSIM_EXPORT int pthread_cond_signal(pthread_cond_t* condition) noexcept {
    return lockstep() ? signal_condition(condition) : RNICSIM_REAL(pthread_cond_signal)(condition);
}

RNICSIM_EXPORT int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
    return lockstep() ? signal_condition(condition) : RNICSIM_REAL(pthread_cond_broadcast)(condition);
}

RNICSIM_EXPORT int pthread_barrier_init(pthread_barrier_t* barrier, const pthread_barrierattr_t* attributes,
                                        unsigned count) noexcept {
    if (!lockstep() || count == 0) return RNICSIM_REAL(pthread_barrier_init)(barrier, attributes, count);
    new (barrier) Barrier{count, 0, 0, 0};
    return 0;
}

RNICSIM_EXPORT int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
    if (!lockstep()) return RNICSIM_REAL(pthread_barrier_wait)(barrier);
    Barrier& state = *reinterpret_cast<Barrier*>(barrier);
    const unsigned round = state.round;
    const bool last = ++state.arrived == state.count;
    if (last) {
        state.arrived = 0;
        ++state.round;
    }
    ++state.inside;
    while (state.round == round) await_release("a barrier", no_deadline);
    --state.inside;
    this_thread().news.released = true;
    return last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

RNICSIM_EXPORT int pthread_barrier_destroy(pthread_barrier_t* barrier) noexcept {
    if (!lockstep()) return RNICSIM_REAL(pthread_barrier_destroy)(barrier);
    while (reinterpret_cast<Barrier*>(barrier)->inside != 0) await_release("a barrier", no_deadline);
    return 0;
}

RNICSIM_EXPORT int sem_wait(sem_t* semaphore) {
    return lockstep() ? wait_for_semaphore(semaphore, no_deadline) : RNICSIM_REAL(sem_wait)(semaphore);
}

RNICSIM_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
    if (!lockstep()) return RNICSIM_REAL(sem_clockwait)(semaphore, clock, time);
    return wait_for_semaphore(semaphore, deadline_at(clock, time));
}

RNICSIM_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* time) {
    return sem_clockwait(semaphore, CLOCK_REALTIME, time);
}

RNICSIM_EXPORT int sem_trywait(sem_t* semaphore) noexcept {
    const int result = RNICSIM_REAL(sem_trywait)(semaphore);
    if (result != 0) found_nothing();
    return result;
}

RNICSIM_EXPORT int sem_post(sem_t* semaphore) noexcept {
    this_thread().news.released = true;
    return RNICSIM_REAL(sem_post)(semaphore);
}

// C++'s futures and atomic waits come this way.
RNICSIM_EXPORT long syscall(long number, ...) noexcept {
    std::array<long, 6> a{};
    va_list list;
    va_start(list, number);
    for (long& argument : a) argument = va_arg(list, long);
    va_end(list);
    if (number == SYS_futex && lockstep()) {
        const int operation = static_cast<int>(a[1]);
        const int command = operation & FUTEX_CMD_MASK;
        if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) {
            return wait_for_futex(reinterpret_cast<std::uint32_t*>(a[0]), operation,
                                  static_cast<std::uint32_t>(a[2]), reinterpret_cast<timespec*>(a[3]));
        }
        this_thread().news.released = true;
    }
    return system_call(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

}  // namespace rnicsim::preload
