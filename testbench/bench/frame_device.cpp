#include "testbench/bench/frame_device.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <rnicsim/testbench.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "model/params/text.h"

namespace rnicsim::bench {
namespace {

int datagram_socket() { return socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }

FrameDevice::Sent outcome_of(ssize_t written) {
    using Sent = FrameDevice::Sent;
    if (written >= 0) return Sent::done;
    return errno == EAGAIN || errno == ENOBUFS || errno == EINTR ? Sent::later : Sent::no_peer;
}

struct SocketPath {
    explicit SocketPath(const std::string& path) { path.copy(address.sun_path, sizeof address.sun_path - 1); }

    const char* text() const { return address.sun_path; }
    const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }
    // 0 if a datagram socket is bound there, else the reason why not.
    int probe() const {
        const int prober = datagram_socket();
        const int error = connect(prober, get(), sizeof address) == 0 ? 0 : errno;
        close(prober);
        return error == EPERM ? 0 : error;  // it hears only the socket that it is connected to
    }
    [[noreturn]] void refuse(std::string_view why) const {
        throw InputError(fmt::format("network.external.socket: '{}' {}", params::printable(text()), why));
    }

    sockaddr_un address{.sun_family = AF_UNIX};
};

class SocketDevice : public FrameDevice {
public:
    SocketDevice(const std::string& own, const std::string& peer)
        : FrameDevice(datagram_socket()), own_(own), peer_(peer) {
        for (const SocketPath* path : {&own_, &peer_}) {
            struct stat found {};
            if (stat(path->text(), &found) == 0 && !S_ISSOCK(found.st_mode))
                path->refuse("exists and is not a socket; name another path");
            if (path->probe() == EPROTOTYPE)
                path->refuse("is a stream socket; frames need a datagram socket");
        }
        if (peer_.probe() == EACCES) peer_.refuse("may not be written to by this user");
        const int in_use = own_.probe();
        if (in_use == 0) own_.refuse("is in use by another process; this side's own path comes first");
        if (in_use == ECONNREFUSED) unlink(own_.text());  // its process has gone
        if (bind(descriptor(), own_.get(), sizeof own_.address) != 0)
            own_.refuse(fmt::format("cannot be made: {}", std::strerror(errno)));
        stat(own_.text(), &made_);
    }
    ~SocketDevice() override {
        struct stat found {};
        if (stat(own_.text(), &found) == 0 && found.st_dev == made_.st_dev && found.st_ino == made_.st_ino)
            unlink(own_.text());
    }
    SocketDevice(const SocketDevice&) = delete;
    SocketDevice& operator=(const SocketDevice&) = delete;

    bool has_peer() override { return peer_.probe() == 0; }
    Sent send(std::span<const std::uint8_t> frame) override {
        return outcome_of(sendto(descriptor(), frame.data(), frame.size(), MSG_NOSIGNAL, peer_.get(),
                                 sizeof peer_.address));
    }

private:
    SocketPath own_;
    SocketPath peer_;
    struct stat made_ {};
};

class TapDevice : public FrameDevice {
public:
    explicit TapDevice(std::string name) : FrameDevice(open_tun()), name_(std::move(name)) {
        if (descriptor() < 0) refuse(fmt::format("/dev/net/tun: {}", std::strerror(errno)));
        if (attach(descriptor())) return;
        if (errno == EBUSY) refuse("another process has it");
        if (errno == EINVAL) refuse("that netdev is not a tap device with one queue");
        if (errno == EPERM) refuse("not permitted; as root, run 'ip tuntap add NAME mode tap user USER'");
        refuse(std::strerror(errno));
    }

    bool has_peer() override {
        ifreq request = named();
        // Without an answer it has been deleted. It may have been renamed, too.
        if (ioctl(descriptor(), TUNGETIFF, &request) != 0 && !attach_again()) return false;
        const int asker = datagram_socket();
        const bool up = ioctl(asker, SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_UP) != 0;
        close(asker);
        return up;
    }
    Sent send(std::span<const std::uint8_t> frame) override {
        return outcome_of(write(descriptor(), frame.data(), frame.size()));
    }

private:
    static int open_tun() { return ::open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC); }

    ifreq named() const {
        ifreq request{};
        name_.copy(request.ifr_name, IFNAMSIZ - 1);
        return request;
    }
    bool attach(int tun) const {
        ifreq request = named();
        request.ifr_flags = IFF_TAP | IFF_NO_PI;
        return ioctl(tun, TUNSETIFF, &request) == 0;
    }
    bool attach_again() {
        if (if_nametoindex(name_.c_str()) == 0) return false;
        const int tun = open_tun();
        const bool attached = attach(tun) && dup3(tun, descriptor(), O_CLOEXEC) >= 0;
        close(tun);
        return attached;
    }
    [[noreturn]] void refuse(std::string_view why) const {
        throw InputError(fmt::format("network.external.tap: cannot use {}: {}", params::quote(name_), why));
    }

    std::string name_;
};

}  // namespace

std::unique_ptr<FrameDevice> FrameDevice::open(const fabric::External& external) {
    if (!external.tap.empty()) return std::make_unique<TapDevice>(external.tap);
    return std::make_unique<SocketDevice>(external.own_socket, external.peer_socket);
}

FrameDevice::~FrameDevice() {
    if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace rnicsim::bench
