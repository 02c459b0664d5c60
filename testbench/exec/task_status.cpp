#include "testbench/exec/task_status.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace rnicsim::exec {

TaskStatus::TaskStatus(pid_t pid, pid_t tid)
    : directory_(fmt::format("/proc/{}/task/{}/", pid, tid)),
      file_(open((directory_ + "stat").c_str(), O_RDONLY | O_CLOEXEC)) {}

TaskStatus::Sample TaskStatus::sample() const {
    // As proc(5) has it: the state follows the name, and ten fields later come user and system time.
    constexpr int fields_before_times = 10;
    std::array<char, 1024> text{};
    if (pread(file_.get(), text.data(), text.size() - 1, 0) <= 0) return {};
    char* field = &text[std::string_view(text.data()).rfind(')') + 2];
    const char state = *field++;
    for (int i = 0; i < fields_before_times; ++i) std::strtoll(field, &field, 10);
    long ticks = std::strtol(field, &field, 10);
    ticks += std::strtol(field, &field, 10);
    return {state == 'R' || state == 'D'   ? State::running
            : state == 'Z' || state == 'X' ? State::gone
                                           : State::asleep,
            std::chrono::milliseconds(ticks * 1000 / sysconf(_SC_CLK_TCK))};
}

bool TaskStatus::blocked_visibly() const {
    long number = -1;
    std::array<std::string, 4> arguments;
    std::ifstream file(directory_ + "syscall");
    if (!(file >> number >> arguments[0] >> arguments[1] >> arguments[2] >> arguments[3])) return false;
    // One with a timeout would fail with EINTR.
    if (number == SYS_futex) return arguments[3] == "0x0";
    return number == SYS_read || number == SYS_write || number == SYS_writev || number == SYS_wait4;
}

bool all_asleep(pid_t pid) {
    std::error_code error;
    for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", pid), error), end;
         !error && task != end; task.increment(error)) {
        const TaskStatus status(pid, std::stoi(task->path().filename().string()));
        if (status.sample().state == TaskStatus::State::running) return false;
    }
    return true;
}

}  // namespace rnicsim::exec
