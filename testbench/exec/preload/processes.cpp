// Starting processes and waiting for them.
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

// Around whatever loads a program: the dynamic linker reads the TSC before any handler is there.
class Untrapped {
public:
    Untrapped() { set(false); }
    ~Untrapped() { set(true); }
    Untrapped(const Untrapped&) = delete;
    Untrapped& operator=(const Untrapped&) = delete;

private:
    static void set(bool on) {
        const int error = errno;
        if (welcome().lockstep) trap_cycle_counter(on);
        errno = error;
    }
};

void announce(pid_t child) {
    if (attached()) call(exec::Born{child});
}

// Of this thread, or 0.
pid_t youngest_child() {
    pid_t child = 0;
    if (FILE* list = std::fopen("/proc/thread-self/children", "re")) {
        while (std::fscanf(list, "%d", &child) == 1) {
        }
        std::fclose(list);
    }
    return child;
}

template <typename Spawn, typename... Arguments>
int spawn_with(Spawn real, pid_t* pid, Arguments... arguments) {
    pid_t child = 0;
    if (const Untrapped untrapped; const int error = real(&child, arguments...)) return error;
    if (pid != nullptr) *pid = child;
    announce(child);
    return 0;
}

// Up to the null pointer, and with it.
std::vector<char*> collect_arguments(const char* first, va_list* list) {
    std::vector<char*> arguments = {const_cast<char*>(first)};
    while (arguments.back() != nullptr) arguments.push_back(va_arg(*list, char*));
    return arguments;
}

// `attempt` does not block, and gives 0 if no child has anything to report.
template <typename Attempt>
pid_t wait_for_child(int options, Attempt attempt) {
    for (;;) {
        if (const pid_t result = attempt(); result != 0) return result;
        if ((options & WNOHANG) != 0) {
            found_nothing();
            return 0;
        }
        if (park({.what = exec::child_wait}) == Woken::interrupted) return fail_with(EINTR);
    }
}

}  // namespace

RNICSIM_EXPORT pid_t fork() noexcept {
    const pid_t child = RNICSIM_REAL(fork)();
    if (child > 0) announce(child);
    return child;
}

// The child needs a connection, and so memory, of its own.
RNICSIM_EXPORT pid_t vfork() noexcept { return fork(); }

// libc's would fork unannounced.
RNICSIM_EXPORT int daemon(int keep_directory, int keep_streams) noexcept {
    const pid_t child = fork();
    if (child > 0) _exit(EXIT_SUCCESS);
    if (child < 0 || setsid() < 0 || (keep_directory == 0 && chdir("/") != 0)) return -1;
    if (keep_streams != 0) return 0;
    const int nothing = open("/dev/null", O_RDWR);
    if (nothing < 0) return -1;
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
    return nothing > STDERR_FILENO ? close(nothing) : 0;
}

RNICSIM_EXPORT int execve(const char* path, char* const* arguments, char* const* environment) noexcept {
    const Untrapped untrapped;
    return RNICSIM_REAL(execve)(path, arguments, environment);
}

RNICSIM_EXPORT int execvpe(const char* file, char* const* arguments, char* const* environment) noexcept {
    const Untrapped untrapped;
    return RNICSIM_REAL(execvpe)(file, arguments, environment);
}

RNICSIM_EXPORT int fexecve(int fd, char* const* arguments, char* const* environment) noexcept {
    const Untrapped untrapped;
    return RNICSIM_REAL(fexecve)(fd, arguments, environment);
}

RNICSIM_EXPORT int execveat(int directory, const char* path, char* const* arguments, char* const* environment,
                            int flags) noexcept {
    const Untrapped untrapped;
    return RNICSIM_REAL(execveat)(directory, path, arguments, environment, flags);
}

RNICSIM_EXPORT int execv(const char* path, char* const* arguments) noexcept {
    return execve(path, arguments, environ);
}

RNICSIM_EXPORT int execvp(const char* file, char* const* arguments) noexcept {
    return execvpe(file, arguments, environ);
}

RNICSIM_EXPORT int execl(const char* path, const char* first, ...) noexcept {
    va_list list;
    va_start(list, first);
    const std::vector<char*> arguments = collect_arguments(first, &list);
    va_end(list);
    return execv(path, arguments.data());
}

RNICSIM_EXPORT int execlp(const char* file, const char* first, ...) noexcept {
    va_list list;
    va_start(list, first);
    const std::vector<char*> arguments = collect_arguments(first, &list);
    va_end(list);
    return execvp(file, arguments.data());
}

RNICSIM_EXPORT int execle(const char* path, const char* first, ...) noexcept {
    va_list list;
    va_start(list, first);
    const std::vector<char*> arguments = collect_arguments(first, &list);
    char** environment = va_arg(list, char**);
    va_end(list);
    return execve(path, arguments.data(), environment);
}

RNICSIM_EXPORT int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                               const posix_spawnattr_t* attributes, char* const* arguments,
                               char* const* environment) {
    return spawn_with(RNICSIM_REAL(posix_spawn), pid, path, actions, attributes, arguments, environment);
}

RNICSIM_EXPORT int posix_spawnp(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,
                                const posix_spawnattr_t* attributes, char* const* arguments,
                                char* const* environment) {
    return spawn_with(RNICSIM_REAL(posix_spawnp), pid, file, actions, attributes, arguments, environment);
}

RNICSIM_EXPORT int system(const char* command) {
    if (!lockstep()) return RNICSIM_REAL(system)(command);
    if (command == nullptr) return 1;
    const std::array<const char*, 4> arguments = {"sh", "-c", command, nullptr};
    pid_t child = 0;
    if (const int error =
            posix_spawn(&child, "/bin/sh", nullptr, nullptr, const_cast<char**>(arguments.data()), environ)) {
        return fail_with(error);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) return -1;
    }
    return status;
}

RNICSIM_EXPORT FILE* popen(const char* command, const char* mode) {
    FILE* stream = nullptr;
    if (const Untrapped untrapped; (stream = RNICSIM_REAL(popen)(command, mode)) == nullptr) return nullptr;
    announce(youngest_child());
    return stream;
}

RNICSIM_EXPORT pid_t wait4(pid_t pid, int* status, int options, rusage* usage) noexcept {
    if (!lockstep()) return RNICSIM_REAL(wait4)(pid, status, options, usage);
    return wait_for_child(options,
                          [&] { return RNICSIM_REAL(wait4)(pid, status, options | WNOHANG, usage); });
}

RNICSIM_EXPORT pid_t wait3(int* status, int options, rusage* usage) noexcept {
    return wait4(-1, status, options, usage);
}

RNICSIM_EXPORT pid_t waitpid(pid_t pid, int* status, int options) {
    if (!lockstep()) return RNICSIM_REAL(waitpid)(pid, status, options);
    return wait_for_child(options, [&] { return RNICSIM_REAL(waitpid)(pid, status, options | WNOHANG); });
}

RNICSIM_EXPORT pid_t wait(int* status) { return waitpid(-1, status, 0); }

RNICSIM_EXPORT int waitid(idtype_t type, id_t id, siginfo_t* info, int options) {
    if (!lockstep() || info == nullptr) return RNICSIM_REAL(waitid)(type, id, info, options);
    const pid_t result = wait_for_child(options, [&] {
        return RNICSIM_REAL(waitid)(type, id, info, options | WNOHANG) < 0 ? -1 : info->si_pid;
    });
    return result < 0 ? -1 : 0;
}

}  // namespace rnicsim::preload
