// The files that describe the device and the CPU's clock, which the simulator provides.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

// Stands for a path in a call.
class Redirected {
public:
    explicit Redirected(const char* path) : path_(path) {
        if (!attached() || path_ == nullptr) return;
        const std::string_view text = path;
        if (text.starts_with("/sys/class/infiniband") || text.starts_with("/dev/infiniband")) {
            join(host_directory(), path + 1);
        } else if (text == "/proc/cpuinfo" && lockstep()) {
            join(run_directory(), exec::cpuinfo_name);
        }
    }

    const char* get() const { return path_; }

private:
    void join(const char* directory, const char* rest) {
        if (std::snprintf(buffer_.data(), buffer_.size(), "%s/%s", directory, rest) > 0)
            path_ = buffer_.data();
    }

    const char* path_;
    std::array<char, 512> buffer_;
};

mode_t mode_for(int flags, va_list* list) {
    return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(*list, mode_t) : 0;
}

}  // namespace

RNICSIM_EXPORT int openat(int directory, const char* path, int flags, ...) {
    va_list list;
    va_start(list, flags);
    const mode_t mode = mode_for(flags, &list);
    va_end(list);
    return RNICSIM_REAL(openat)(directory, Redirected(path).get(), flags, mode);
}

RNICSIM_EXPORT int open(const char* path, int flags, ...) {
    va_list list;
    va_start(list, flags);
    const mode_t mode = mode_for(flags, &list);
    va_end(list);
    return openat(AT_FDCWD, path, flags, mode);
}

RNICSIM_EXPORT int __open_2(const char* path, int flags) { return open(path, flags); }

RNICSIM_EXPORT int __openat_2(int directory, const char* path, int flags) {
    return openat(directory, path, flags);
}

// With 64-bit pointers these are the same calls.
RNICSIM_EXPORT int open64(const char* path, int flags, ...) __attribute__((alias("open")));
RNICSIM_EXPORT int openat64(int directory, const char* path, int flags, ...) __attribute__((alias("openat")));
RNICSIM_EXPORT int __open64_2(const char* path, int flags) __attribute__((alias("__open_2")));
RNICSIM_EXPORT int __openat64_2(int directory, const char* path, int flags)
    __attribute__((alias("__openat_2")));

// The wrapper of a call with a parameter named `path`.
#define REDIRECT(result, name, parameters, ...) \
    RNICSIM_EXPORT result name parameters {     \
        const Redirected redirected(path);      \
        path = redirected.get();                \
        return RNICSIM_REAL(name)(__VA_ARGS__); \
    }

using DirectoryFilter = int (*)(const dirent*);
using DirectoryOrder = int (*)(const dirent**, const dirent**);

REDIRECT(FILE*, fopen, (const char* path, const char* mode), path, mode)
REDIRECT(FILE*, fopen64, (const char* path, const char* mode), path, mode)
REDIRECT(DIR*, opendir, (const char* path), path)
REDIRECT(int, scandir, (const char* path, dirent*** entries, DirectoryFilter filter, DirectoryOrder order),
         path, entries, filter, order)
REDIRECT(int, stat, (const char* path, struct stat* status) noexcept, path, status)
REDIRECT(int, stat64, (const char* path, struct stat64* status) noexcept, path, status)
REDIRECT(int, lstat, (const char* path, struct stat* status) noexcept, path, status)
REDIRECT(int, lstat64, (const char* path, struct stat64* status) noexcept, path, status)
REDIRECT(int, fstatat, (int at, const char* path, struct stat* status, int flags) noexcept, at, path, status,
         flags)
REDIRECT(int, fstatat64, (int at, const char* path, struct stat64* status, int flags) noexcept, at, path,
         status, flags)
REDIRECT(int, statx, (int at, const char* path, int flags, unsigned mask, struct statx* status) noexcept, at,
         path, flags, mask, status)
REDIRECT(int, access, (const char* path, int mode) noexcept, path, mode)
REDIRECT(int, faccessat, (int at, const char* path, int mode, int flags) noexcept, at, path, mode, flags)
REDIRECT(int, chdir, (const char* path) noexcept, path)
REDIRECT(ssize_t, readlink, (const char* path, char* into, size_t size) noexcept, path, into, size)
REDIRECT(char*, realpath, (const char* path, char* into) noexcept, path, into)
REDIRECT(ssize_t, getxattr, (const char* path, const char* key, void* into, size_t size) noexcept, path, key,
         into, size)
REDIRECT(ssize_t, lgetxattr, (const char* path, const char* key, void* into, size_t size) noexcept, path, key,
         into, size)

RNICSIM_EXPORT char* __realpath_chk(const char* path, char* into, size_t room) noexcept {
    if (room < PATH_MAX) std::abort();
    return realpath(path, into);
}

}  // namespace rnicsim::preload
