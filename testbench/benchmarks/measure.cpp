#include "testbench/benchmarks/measure.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <stdexcept>
#include <system_error>

namespace rnicsim::benchmark {
namespace {

[[noreturn]] void run_child(const std::function<Work()>& work, int pipe) {
    try {
        const Work done = work();
        if (write(pipe, &done, sizeof done) == sizeof done) std::_Exit(EXIT_SUCCESS);
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
    }
    std::_Exit(EXIT_FAILURE);
}

void check(long result, const char* call) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), call);
}

}  // namespace

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void measure(const std::function<Work()>& work, Sample& best) {
    std::array<int, 2> ends{};
    check(pipe(ends.data()), "pipe");
    const pid_t child = fork();
    check(child, "fork");
    if (child == 0) run_child(work, ends[1]);

    close(ends[1]);
    Work done;
    const bool answered = read(ends[0], &done, sizeof done) == sizeof done;
    close(ends[0]);
    int status = 0;
    rusage usage{};
    check(wait4(child, &status, 0, &usage), "wait4");
    if (WIFSIGNALED(status)) throw std::runtime_error(fmt::format("ended by signal {}", WTERMSIG(status)));
    if (!answered) throw std::runtime_error("the run failed");

    if (best.cpu_seconds > 0) {
        done.cpu_seconds = std::min(done.cpu_seconds, best.cpu_seconds);
        done.traffic_seconds = std::min(done.traffic_seconds, best.traffic_seconds);
    }
    best = {done, std::max(best.peak_mib, static_cast<double>(usage.ru_maxrss) / 1024)};
}

}  // namespace rnicsim::benchmark
