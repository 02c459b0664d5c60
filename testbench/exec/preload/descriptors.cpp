// Reading, writing, polling and closing.
#include "testbench/exec/preload/descriptors.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <vector>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

constexpr timespec at_once{};

bool is_ready(const pollfd& wanted) {
    pollfd entry = wanted;
    return RNICSIM_REAL(ppoll)(&entry, 1, &at_once, nullptr) > 0;
}

bool is_nonblocking(int fd) { return (fcntl(fd, F_GETFL) & O_NONBLOCK) != 0; }

Nanoseconds socket_deadline(int fd, short events) {
    timeval span{};
    socklen_t size = sizeof span;
    const int error = errno;
    getsockopt(fd, SOL_SOCKET, events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &span, &size);
    errno = error;
    const timespec exact{span.tv_sec, span.tv_usec * 1000};
    return to_nanoseconds(exact) == 0 ? no_deadline : deadline_after(&exact);
}

// Returns 0, EINTR, or EAGAIN at the deadline.
int park_until_ready(const pollfd& entry, const char* what, Nanoseconds deadline) {
    while (!is_ready(entry)) {
        const Woken woken = park({exec::Park::Kind::descriptors, what, deadline, {&entry, 1}});
        if (woken == Woken::timed_out) return EAGAIN;
        if (woken == Woken::interrupted) return EINTR;
    }
    return 0;
}

// `attempt` is a poll that does not block.
template <typename Attempt>
int poll_in_turns(std::span<const pollfd> descriptors, const timespec* span, const sigset_t* mask,
                  Attempt attempt) {
    if (span != nullptr && !is_valid(*span)) return fail_with(EINVAL);
    const Nanoseconds deadline = deadline_after(span);
    const auto kind = descriptors.empty() ? exec::Park::Kind::sleep : exec::Park::Kind::descriptors;
    for (bool first = true;; first = false) {
        const int result = attempt();
        // Only a probe interrupts a call that does not block.
        if (result < 0 && errno == EINTR) continue;
        if (result != 0) return result;
        const Woken woken = park({kind, "one of the descriptors that it polls", deadline, descriptors, mask});
        if (by_signal(woken)) return fail_with(EINTR);
        if (woken != Woken::timed_out) continue;
        if (first) found_nothing();
        return 0;
    }
}

// Null for a negative number.
const timespec* from_milliseconds(int milliseconds, timespec& span) {
    span = to_timespec(Nanoseconds{milliseconds} * 1'000'000);
    return milliseconds < 0 ? nullptr : &span;
}

int select_in_turns(int count, const std::array<fd_set*, 3>& sets, const timespec* span,
                    const sigset_t* mask) {
    constexpr std::array<short, 3> events = {POLLIN, POLLOUT, POLLPRI};
    std::vector<pollfd> wanted;
    for (int fd = 0; fd < count; ++fd) {
        for (std::size_t i = 0; i < sets.size(); ++i) {
            if (sets[i] != nullptr && FD_ISSET(fd, sets[i])) wanted.push_back({fd, events[i], 0});
        }
    }
    return poll_in_turns(wanted, span, mask, [&] {
        for (const pollfd& entry : wanted)
            FD_SET(entry.fd, sets[std::ranges::find(events, entry.events) - events.begin()]);
        return RNICSIM_REAL(pselect)(count, sets[0], sets[1], sets[2], &at_once, nullptr);
    });
}

// Leaves the bytes that have not been sent.
void drop_sent(std::vector<iovec>& parts, std::size_t sent) {
    for (iovec& part : parts) {
        const std::size_t step = std::min(sent, part.iov_len);
        part = {static_cast<char*>(part.iov_base) + step, part.iov_len - step};
        sent -= step;
    }
}

}  // namespace

bool await_ready(int fd, short events, const char* what, int flags) {
    if (!lockstep() || fd < 0) return true;
    const pollfd entry{fd, events, 0};
    if (!is_ready(entry)) {
        if ((flags & (MSG_DONTWAIT | MSG_ERRQUEUE | MSG_OOB)) != 0 || is_nonblocking(fd)) {
            found_nothing();
            return true;
        }
        if (const int error = park_until_ready(entry, what, socket_deadline(fd, events))) {
            errno = error;
            return false;
        }
    }
    this_thread().news.transferred = true;
    return true;
}

ssize_t send_message(int fd, const msghdr& message, int flags) {
    if (!lockstep()) return RNICSIM_REAL(sendmsg)(fd, &message, flags);
    std::size_t size = 0;
    for (const iovec& part : std::span(message.msg_iov, message.msg_iovlen)) size += part.iov_len;
    std::vector<iovec> parts;
    msghdr rest = message;
    for (ssize_t total = 0;;) {
        const ssize_t sent = RNICSIM_REAL(sendmsg)(fd, &rest, flags | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN) return total != 0 ? total : -1;
        if (sent > 0) this_thread().news.transferred = true;
        total += std::max<ssize_t>(sent, 0);
        if (sent >= 0 && static_cast<std::size_t>(total) == size) return total;
        if ((flags & MSG_DONTWAIT) != 0 || is_nonblocking(fd)) {
            if (sent < 0) found_nothing();
            return sent < 0 ? fail_with(EAGAIN) : sent;
        }
        if (!await_ready(fd, POLLOUT, "room in a socket")) return total != 0 ? total : -1;
        if (sent <= 0) continue;
        if (parts.empty()) parts.assign(message.msg_iov, message.msg_iov + message.msg_iovlen);
        drop_sent(parts, static_cast<std::size_t>(sent));
        rest = {.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    }
}

int await_readable(int fd, const char* what) {
    pollfd entry{fd, POLLIN, 0};
    if (fcntl(fd, F_GETFL) < 0) return EBADF;
    if (is_ready(entry)) return 0;
    if (is_nonblocking(fd)) {
        found_nothing();
        return EAGAIN;
    }
    if (lockstep()) return park_until_ready(entry, what, no_deadline);
    // poll() is never restarted, and does not tell which signal came.
    while (RNICSIM_REAL(poll)(&entry, 1, -1) < 0) {
        if (errno != EINTR || !all_handlers_restart()) return errno;
    }
    return 0;
}

RNICSIM_EXPORT ssize_t read(int fd, void* into, size_t size) {
    if (size != 0 && !await_ready(fd, POLLIN, "data to read")) return -1;
    return RNICSIM_REAL(read)(fd, into, size);
}

RNICSIM_EXPORT ssize_t readv(int fd, const iovec* parts, int count) {
    return await_ready(fd, POLLIN, "data to read") ? RNICSIM_REAL(readv)(fd, parts, count) : -1;
}

RNICSIM_EXPORT int eventfd_read(int fd, eventfd_t* value) {
    return read(fd, value, sizeof *value) == sizeof *value ? 0 : -1;
}

RNICSIM_EXPORT ssize_t writev(int fd, const iovec* parts, int count) {
    if (lockstep() && count > 0) {
        const int error = errno;
        const msghdr message{.msg_iov = const_cast<iovec*>(parts), .msg_iovlen = static_cast<size_t>(count)};
        if (const ssize_t sent = send_message(fd, message, 0); sent >= 0 || errno != ENOTSOCK) return sent;
        errno = error;
    }
    return RNICSIM_REAL(writev)(fd, parts, count);
}

RNICSIM_EXPORT ssize_t write(int fd, const void* data, size_t size) {
    if (!lockstep() || size == 0) return RNICSIM_REAL(write)(fd, data, size);
    // A probe cuts a write to a full pipe short.
    for (size_t done = 0;;) {
        const iovec part{const_cast<char*>(static_cast<const char*>(data)) + done, size - done};
        const ssize_t written = writev(fd, &part, 1);
        if (written <= 0) return done != 0 ? static_cast<ssize_t>(done) : written;
        done += static_cast<size_t>(written);
        if (done == size || is_nonblocking(fd)) return static_cast<ssize_t>(done);
    }
}

RNICSIM_EXPORT int ppoll(pollfd* entries, nfds_t count, const timespec* span, const sigset_t* mask) {
    if (!lockstep()) return RNICSIM_REAL(ppoll)(entries, count, span, mask);
    return poll_in_turns({entries, count}, span, mask,
                         [&] { return RNICSIM_REAL(ppoll)(entries, count, &at_once, nullptr); });
}

RNICSIM_EXPORT int poll(pollfd* entries, nfds_t count, int milliseconds) {
    timespec span{};
    return ppoll(entries, count, from_milliseconds(milliseconds, span), nullptr);
}

RNICSIM_EXPORT int pselect(int count, fd_set* in, fd_set* out, fd_set* urgent, const timespec* span,
                           const sigset_t* mask) {
    if (!lockstep()) return RNICSIM_REAL(pselect)(count, in, out, urgent, span, mask);
    return select_in_turns(count, {in, out, urgent}, span, mask);
}

RNICSIM_EXPORT int select(int count, fd_set* in, fd_set* out, fd_set* urgent, timeval* span) {
    if (!lockstep()) return RNICSIM_REAL(select)(count, in, out, urgent, span);
    if (span == nullptr) return select_in_turns(count, {in, out, urgent}, nullptr, nullptr);
    const timespec exact{span->tv_sec + span->tv_usec / 1'000'000, span->tv_usec % 1'000'000 * 1000};
    const Nanoseconds deadline = deadline_after(&exact);
    const int result = select_in_turns(count, {in, out, urgent}, &exact, nullptr);
    const timespec left = to_timespec(time_until(deadline));
    *span = {left.tv_sec, left.tv_nsec / 1000};
    return result;
}

RNICSIM_EXPORT int epoll_pwait2(int fd, epoll_event* events, int most, const timespec* span,
                                const sigset_t* mask) {
    if (!lockstep()) return RNICSIM_REAL(epoll_pwait2)(fd, events, most, span, mask);
    const pollfd entry{fd, POLLIN, 0};
    return poll_in_turns({&entry, 1}, span, mask,
                         [&] { return RNICSIM_REAL(epoll_wait)(fd, events, most, 0); });
}

RNICSIM_EXPORT int epoll_pwait(int fd, epoll_event* events, int most, int milliseconds,
                               const sigset_t* mask) {
    if (!lockstep()) return RNICSIM_REAL(epoll_pwait)(fd, events, most, milliseconds, mask);
    timespec span{};
    return epoll_pwait2(fd, events, most, from_milliseconds(milliseconds, span), mask);
}

RNICSIM_EXPORT int epoll_wait(int fd, epoll_event* events, int most, int milliseconds) {
    return epoll_pwait(fd, events, most, milliseconds, nullptr);
}

// The library's own descriptors outlast a program that closes all of them.
RNICSIM_EXPORT int close(int fd) {
    if (is_channel(fd)) return fail_with(EBADF);
    forget_timer_descriptor(fd);
    return RNICSIM_REAL(close)(fd);
}

RNICSIM_EXPORT int close_range(unsigned first, unsigned last, int flags) noexcept {
    if (first > last) return fail_with(EINVAL);
    for (unsigned fd = first; fd <= last && fd < channel_limit; ++fd) {
        if (!is_channel(static_cast<int>(fd))) continue;
        if (fd > first && system_call(SYS_close_range, first, fd - 1, flags) != 0) return -1;
        first = fd + 1;
    }
    return first > last ? 0 : static_cast<int>(system_call(SYS_close_range, first, last, flags));
}

RNICSIM_EXPORT void closefrom(int first) noexcept { close_range(std::max(first, 0), ~0U, 0); }

// What fortified programs call. The sizes that they add are those of the buffers.

RNICSIM_EXPORT ssize_t __read_chk(int fd, void* into, size_t size, size_t room) {
    if (size > room) std::abort();
    return read(fd, into, size);
}

RNICSIM_EXPORT int __poll_chk(pollfd* entries, nfds_t count, int milliseconds, size_t room) {
    if (count > room / sizeof(pollfd)) std::abort();
    return poll(entries, count, milliseconds);
}

RNICSIM_EXPORT int __ppoll_chk(pollfd* entries, nfds_t count, const timespec* span, const sigset_t* mask,
                               size_t room) {
    if (count > room / sizeof(pollfd)) std::abort();
    return ppoll(entries, count, span, mask);
}

}  // namespace rnicsim::preload
