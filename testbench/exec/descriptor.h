#pragma once

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace rnicsim::exec {

// Owns a file descriptor.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
        if (fd_ >= 0) close(fd_);
    }

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    // It has input, or has reached its end.
    bool readable() const {
        pollfd entry{fd_, POLLIN, 0};
        return poll(&entry, 1, 0) > 0;
    }

private:
    int fd_ = -1;
};

// The result of a system call, unless it failed.
inline int checked(long result, const char* failure) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), failure);
    return static_cast<int>(result);
}

}  // namespace rnicsim::exec
