// Each thread's connection to the simulator.
#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

// Out of the way of programs that count on low numbers.
constexpr int lowest_channel = 700;

struct Attachment {
    bool attached = false;
    exec::Hello hello;
    exec::Welcome welcome;
    std::array<char, sizeof(sockaddr_un::sun_path)> directory{};
    std::array<char, sizeof(sockaddr_un::sun_path) + 16> host_directory{};
    pthread_key_t farewell = 0;
    std::array<std::atomic<bool>, channel_limit> channels{};
};

constinit Attachment attachment;
constinit thread_local ThreadState thread_state;

[[noreturn]] void lose_simulator() {
    constexpr std::string_view text = "rnicsim: this program has lost its connection to the simulator\n";
    system_call(SYS_write, STDERR_FILENO, text.data(), text.size());
    _exit(EXIT_FAILURE);
}

void advance(msghdr& message, std::size_t done) {
    for (; message.msg_iovlen != 0 && done >= message.msg_iov->iov_len; --message.msg_iovlen)
        done -= message.msg_iov++->iov_len;
    if (message.msg_iovlen == 0) return;
    message.msg_iov->iov_base = static_cast<char*>(message.msg_iov->iov_base) + done;
    message.msg_iov->iov_len -= done;
}

// Returns the descriptor that came, or -1.
int transfer(long call, std::span<iovec> parts, std::span<const int> descriptors = {}) {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int) * exec::most_descriptors)> control;
    auto* header = reinterpret_cast<cmsghdr*>(control.data());
    msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size(), .msg_control = control.data()};
    if (!descriptors.empty()) {
        *header = {CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
        std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
        message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    }
    int received = -1;
    for (advance(message, 0); message.msg_iovlen != 0;) {
        if (call == SYS_recvmsg) message.msg_controllen = control.size();
        const long done = system_call(call, thread_state.channel, &message,
                                      call == SYS_recvmsg ? MSG_CMSG_CLOEXEC : MSG_NOSIGNAL);
        if (done < 0 && errno == EINTR) continue;
        if (done <= 0) lose_simulator();
        if (call == SYS_recvmsg && message.msg_controllen != 0)
            std::memcpy(&received, CMSG_DATA(header), sizeof received);
        message.msg_controllen = 0;
        advance(message, static_cast<std::size_t>(done));
    }
    return received;
}

iovec part(exec::Bytes bytes) { return {const_cast<std::uint8_t*>(bytes.data()), bytes.size()}; }

void receive_tail(std::span<std::uint8_t>& into, std::size_t size) {
    into = into.first(std::min(size, into.size()));
    std::array<iovec, 1> parts = {part(into)};
    transfer(SYS_recvmsg, parts);
    std::array<std::uint8_t, 256> surplus{};
    for (size -= into.size(); size != 0;) {
        const std::size_t step = std::min(size, surplus.size());
        parts = {part(std::span(surplus).first(step))};
        transfer(SYS_recvmsg, parts);
        size -= step;
    }
}

void open_channel() {
    sockaddr_un address{.sun_family = AF_UNIX};
    const int length = std::snprintf(address.sun_path, sizeof address.sun_path, "%s/%s",
                                     attachment.directory.data(), exec::socket_name);
    long fd = system_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (length < 0 || fd < 0) lose_simulator();
    if (const long high = system_call(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest_channel); high >= 0) {
        system_call(SYS_close, fd);
        fd = high;
    }
    while (system_call(SYS_connect, fd, &address, sizeof address) != 0) {
        if (errno != EINTR) lose_simulator();
    }
    if (fd < channel_limit) attachment.channels[fd] = true;
    thread_state.channel = static_cast<int>(fd);
}

void close_channel(int fd) {
    if (fd < channel_limit) attachment.channels[fd] = false;
    system_call(SYS_close, fd);
}

// The program's own destructors may still make calls, so this one waits for the last round.
void say_goodbye(void* round) {
    static constinit std::array<char, PTHREAD_DESTRUCTOR_ITERATIONS> rounds{};
    char* next = round == &thread_state ? &rounds[1] : static_cast<char*>(round) + 1;
    if (next != rounds.data() + rounds.size()) {
        pthread_setspecific(attachment.farewell, next);
        return;
    }
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    ++thread_state.busy;
    forget_probe_timer(false);
    call(exec::Bye{});
    close_channel(thread_state.channel);
    thread_state.channel = -1;
    thread_state.gone = true;
}

void rejoin_after_fork() {
    for (int fd = 0; fd < channel_limit; ++fd) {
        if (attachment.channels[fd]) close_channel(fd);
    }
    thread_state.news = {};
    forget_probe_timer(true);
    join_simulation(0, true);
}

// getenv() does not work this early.
const char* find_variable(char** environment, std::string_view name) {
    for (; *environment != nullptr; ++environment) {
        const std::string_view entry = *environment;
        if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
            return &entry[name.size()] + 1;
    }
    return nullptr;
}

// Output that waits in a buffer would come out of order, and be lost in a deadlock.
void buffer_output_by_line() {
    struct stat status {};
    if (fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode)) setvbuf(stdout, nullptr, _IOLBF, 0);
}

__attribute__((constructor)) void attach(int count, char** arguments, char** environment) {
    const char* directory = find_variable(environment, exec::directory_variable);
    const char* command = find_variable(environment, exec::command_variable);
    if (directory == nullptr || command == nullptr) return;
    std::string_view(directory).copy(attachment.directory.data(), attachment.directory.size() - 1);
    for (; *command != '\0'; ++command)
        attachment.hello.command = attachment.hello.command * 10 + (*command - '0');
    const std::string_view path = count > 0 ? arguments[0] : "";
    path.substr(path.rfind('/') + 1).copy(attachment.hello.name.data(), attachment.hello.name.size() - 1);
    pthread_key_create(&attachment.farewell, say_goodbye);
    pthread_atfork(nullptr, nullptr, rejoin_after_fork);
    join_simulation(0, true);
    std::snprintf(attachment.host_directory.data(), attachment.host_directory.size(), "%s/host%u",
                  attachment.directory.data(), host_index());
    attachment.attached = true;
    buffer_output_by_line();
    if (lockstep()) install_traps();
}

void converse(exec::Op op, exec::Bytes request, std::span<std::uint8_t> reply, Extras& extras,
              std::span<const int> descriptors) {
    end_turn();
    exec::RequestHeader header = thread_state.news;
    thread_state.news = {};
    header.op = op;
    header.body = static_cast<std::uint32_t>(request.size());
    header.tail = static_cast<std::uint32_t>(extras.tail.size());
    std::array out = {part(exec::bytes_of(header)), part(request), part(extras.tail)};
    transfer(SYS_sendmsg, out, descriptors);

    exec::ReplyHeader answer;
    std::array in = {part(exec::bytes_of(answer)), part(reply)};
    extras.fd = transfer(SYS_recvmsg, in);
    if (answer.body != reply.size()) lose_simulator();
    receive_tail(extras.reply_tail, answer.tail);
    thread_state.now = thread_state.reading_since = answer.now;
    begin_turn();
}

}  // namespace

void* next_symbol(const char* name) { return dlsym(RTLD_NEXT, name); }

ThreadState& this_thread() { return thread_state; }

bool attached() { return attachment.attached; }

bool lockstep() { return attachment.welcome.lockstep && !thread_state.gone; }

const exec::Welcome& welcome() { return attachment.welcome; }

unsigned host_index() { return attachment.welcome.host; }

const char* run_directory() { return attachment.directory.data(); }

const char* host_directory() { return attachment.host_directory.data(); }

bool is_channel(int fd) { return fd >= 0 && fd < channel_limit && attachment.channels[fd]; }

void join_simulation(std::uint32_t token, bool fresh) {
    const int error = errno;
    const HeldSignals held;
    const Busy busy;
    open_channel();
    exec::Hello hello = attachment.hello;
    hello.tid = gettid();
    hello.token = token;
    hello.fresh = fresh;
    exec::Welcome answer;
    Extras none;
    converse(exec::Hello::op, exec::bytes_of(hello), exec::writable_bytes_of(answer), none, {});
    pthread_setspecific(attachment.farewell, &thread_state);
    if (fresh) {
        attachment.welcome = answer;
        // For DMA under Yama. Without Yama it fails, and is not needed.
        prctl(PR_SET_PTRACER, answer.simulator);
    }
    errno = error;
}

void transact(exec::Op op, exec::Bytes request, std::span<std::uint8_t> reply, Extras& extras,
              std::span<const int> descriptors) {
    const int error = errno;
    const Busy busy;
    if (thread_state.channel < 0) join_simulation(0, false);
    converse(op, request, reply, extras, descriptors);
    errno = error;
}

void exchange(exec::Op op, exec::Bytes request, std::span<std::uint8_t> reply, Extras& extras) {
    const HeldSignals held;
    transact(op, request, reply, extras, {});
}

}  // namespace rnicsim::preload
