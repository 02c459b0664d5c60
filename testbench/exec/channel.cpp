#include "testbench/exec/channel.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>

namespace rnicsim::exec {
namespace {

constexpr std::size_t usual_request = 4096;
constexpr std::size_t largest_request = 2 * most_tail_bytes;

struct alignas(cmsghdr) Control {
    std::array<char, CMSG_SPACE(sizeof(int) * most_descriptors)> bytes;
};

// Returns 0 at the end.
std::size_t receive_some(int socket, std::span<std::uint8_t> into, std::vector<Descriptor>& descriptors) {
    Control control;
    iovec part{into.data(), into.size()};
    msghdr message{
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (size <= 0) return 0;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
        for (std::size_t at = 0; CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
            int fd = -1;
            std::memcpy(&fd, CMSG_DATA(header) + at, sizeof fd);
            descriptors.emplace_back(fd);
        }
    }
    return static_cast<std::size_t>(size);
}

Descriptor listen_at(const std::filesystem::path& path) {
    constexpr const char* failure = "cannot make the socket for programs";
    Descriptor listener(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), failure));
    sockaddr_un address{.sun_family = AF_UNIX};
    path.string().copy(address.sun_path, sizeof address.sun_path - 1);
    checked(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), failure);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    checked(listen(listener.get(), SOMAXCONN), failure);
    return listener;
}

}  // namespace

std::optional<Received> Channel::receive() {
    Received request;
    std::size_t wanted = sizeof request.header;
    for (std::size_t have = 0; have < wanted;) {
        buffer_.resize(std::max({buffer_.size(), wanted, usual_request}));
        const std::size_t size =
            receive_some(socket_.get(), std::span(buffer_).subspan(have), request.descriptors);
        if (size == 0) return std::nullopt;
        have += size;
        if (have < sizeof request.header) continue;
        std::memcpy(&request.header, buffer_.data(), sizeof request.header);
        wanted = sizeof request.header + request.header.body + request.header.tail;
        if (wanted > largest_request) return std::nullopt;
    }
    request.body = Bytes(buffer_).subspan(sizeof request.header, request.header.body);
    request.tail = Bytes(buffer_).subspan(sizeof request.header + request.header.body, request.header.tail);
    return request;
}

void Channel::reply(Nanoseconds now, Bytes body, Bytes tail, int give) const {
    const ReplyHeader header{now, static_cast<std::uint32_t>(body.size()),
                             static_cast<std::uint32_t>(tail.size())};
    std::array rest = {bytes_of(header), body, tail};
    Control control;
    for (std::size_t left = sizeof header + body.size() + tail.size(); left != 0;) {
        std::array<iovec, rest.size()> parts{};
        for (std::size_t i = 0; i < rest.size(); ++i)
            parts[i] = {const_cast<std::uint8_t*>(rest[i].data()), rest[i].size()};
        msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size(), .msg_control = &control};
        if (give >= 0) {
            auto* rights = new (&control) cmsghdr{CMSG_LEN(sizeof give), SOL_SOCKET, SCM_RIGHTS};
            std::memcpy(CMSG_DATA(rights), &give, sizeof give);
            message.msg_controllen = rights->cmsg_len;
        }
        const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &message, MSG_NOSIGNAL));
        if (sent <= 0) return;
        give = -1;
        auto done = static_cast<std::size_t>(sent);
        left -= done;
        for (Bytes& part : rest) {
            const std::size_t step = std::min(done, part.size());
            part = part.subspan(step);
            done -= step;
        }
    }
}

Door::Door(Watcher& watcher, const std::filesystem::path& path, Arrived arrived)
    : listener_(listen_at(path)),
      arrived_(std::move(arrived)),
      watch_(
          watcher, listener_.get(), [this] { admit(); }, Watcher::When::always) {}

void Door::admit() {
    Arrival arrival{Channel(Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)))};
    if (!arrival.channel.socket() && (errno == EMFILE || errno == ENFILE)) {
        return arrived_(std::make_exception_ptr(std::runtime_error(
            "the programs have too many threads for the limit on open files; raise it with ulimit -n")));
    }
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(arrival.channel.socket().get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
    const std::optional<Received> first = arrival.channel.receive();
    if (!first || first->header.op != Hello::op || first->body.size() != sizeof(Hello)) return;
    arrival.pid = peer.pid;
    arrival.hello = first->as<Hello>();
    arrival.hello.name.back() = '\0';
    arrivals_.push_back(std::move(arrival));
    arrived_(nullptr);
}

}  // namespace rnicsim::exec
