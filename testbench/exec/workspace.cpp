#include "testbench/exec/workspace.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <set>

#include "testbench/exec/protocol.h"

namespace rnicsim::exec {
namespace {

namespace fs = std::filesystem;

constexpr const char* library_name = "librnicsim_preload.so";

fs::path find_library() {
    fs::path library =
        fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/rnicsim" / library_name;
    if (access(library.c_str(), R_OK) != 0)
        throw std::runtime_error(fmt::format("cannot read {}, which programs need", library.string()));
    return library;
}

// A socket's path must be short, and LD_PRELOAD is split at spaces and colons.
fs::path make_private_directory() {
    constexpr std::size_t longest_parent = 80;
    const char* chosen = std::getenv("TMPDIR");
    std::string path = chosen != nullptr ? chosen : "";
    if (!path.starts_with('/') || path.size() > longest_parent ||
        path.find_first_of(" :$") != std::string::npos)
        path = "/tmp";
    const std::string failure = "cannot make a directory in " + path;
    path += "/rnicsim-XXXXXX";
    checked(mkdtemp(path.data()) == nullptr ? -1 : 0, failure.c_str());
    return path;
}

// Programs take the rate of the TSC from these two lines, and the simulated one runs at 1 GHz.
void write_cpuinfo(const fs::path& path) {
    std::ifstream real("/proc/cpuinfo");
    std::ofstream simulated(path);
    for (std::string line; std::getline(real, line);) {
        if (line.starts_with("cpu MHz")) line = "cpu MHz\t\t: 1000.000";
        if (line.starts_with("model name")) line = line.substr(0, line.find(" @"));
        simulated << line << '\n';
    }
}

std::vector<std::string> program_environment(const fs::path& directory, std::size_t index) {
    const char* preloaded = std::getenv("LD_PRELOAD");
    const char* sanitizer = std::getenv("ASAN_OPTIONS");
    std::vector<std::string> entries = {
        // AddressSanitizer would refuse to start behind a preloaded library.
        fmt::format("ASAN_OPTIONS=verify_asan_link_order=0:{}", sanitizer != nullptr ? sanitizer : ""),
        fmt::format("LD_PRELOAD={}{}{}", (directory / library_name).string(), preloaded != nullptr ? ":" : "",
                    preloaded != nullptr ? preloaded : ""),
        fmt::format("{}={}", directory_variable, directory.string()),
        fmt::format("{}={}", command_variable, index)};
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (!text.starts_with("ASAN_OPTIONS=") && !text.starts_with("LD_PRELOAD=") &&
            !text.starts_with("RNICSIM_EXEC_"))
            entries.emplace_back(text);
    }
    return entries;
}

// The range of each TCP socket's own address. A row has its number and then ADDRESS:PORT, where an IPv6
// address ends in the IPv4 one that it maps.
std::set<std::uint32_t> networks_with_sockets() {
    constexpr std::size_t digits = 8;
    std::set<std::uint32_t> networks;
    for (const char* path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
        std::ifstream table(path);
        for (std::string row; std::getline(table, row);) {
            const std::size_t end = row.find(':', row.find(':') + 1);
            if (end == std::string::npos || end < digits) continue;
            std::uint32_t address = 0;
            std::from_chars(&row[end - digits], &row[end], address, 16);
            networks.insert(ntohl(address) & ~(network_size - 1));
        }
    }
    return networks;
}

// Reads process groups until the simulator has gone, or says with a 0 that it has ended them.
[[noreturn]] void run_janitor(int input, const fs::path& directory) {
    setsid();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
    dup2(input, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    std::vector<pid_t> groups;
    for (pid_t group = 0; read(STDIN_FILENO, &group, sizeof group) == sizeof group;) {
        groups.push_back(group);
        if (group == 0) groups.clear();
    }
    for (const pid_t group : groups) kill(-group, SIGKILL);
    std::error_code ignored;
    fs::remove_all(directory, ignored);
    _exit(EXIT_SUCCESS);
}

void tell_janitor(const Descriptor& socket, pid_t group) {
    send(socket.get(), &group, sizeof group, MSG_NOSIGNAL);
}

}  // namespace

Workspace::Workspace() {
    const fs::path library = find_library();
    directory_ = make_private_directory();
    try {
        start_janitor();
        claim_network();
        fs::create_symlink(library, directory_ / library_name);
        write_cpuinfo(directory_ / cpuinfo_name);
    } catch (...) {
        clear_up();
        throw;
    }
    // Orphans stay descendants, within reach of DMA and of end_processes().
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::signal(SIGCHLD, SIG_DFL);
}

Workspace::~Workspace() {
    end_processes();
    clear_up();
}

void Workspace::clear_up() {
    to_janitor_ = {};
    if (janitor_ > 0) waitpid(janitor_, nullptr, 0);
    std::error_code ignored;
    fs::remove_all(directory_, ignored);
}

void Workspace::start_janitor() {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket");
    const Descriptor input(ends[0]);
    to_janitor_ = Descriptor(ends[1]);
    janitor_ = checked(fork(), "cannot start a process");
    if (janitor_ != 0) return;
    to_janitor_ = {};
    run_janitor(input.get(), directory_);
}

// A bound socket that does not listen marks the range as taken. An earlier run's connections in TIME_WAIT
// would keep a server from its port, so a range that has any comes last.
void Workspace::claim_network() {
    constexpr std::uint32_t first = 0x7f010000;  // from 127.1.0.0 to before 127.255.0.0
    constexpr std::uint32_t ranges = (0x7fff0000 - first) / network_size;
    constexpr std::uint16_t port = 4791;
    claim_ = Descriptor(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket"));
    const std::set<std::uint32_t> used = networks_with_sockets();
    for (std::uint32_t tried = 0; tried < 2 * ranges; ++tried) {
        network_ = first + (static_cast<std::uint32_t>(getpid()) + tried) % ranges * network_size;
        if (tried < ranges && used.contains(network_)) continue;
        const sockaddr_in address{AF_INET, htons(port), {htonl(network_)}};
        if (bind(claim_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return;
    }
    checked(-1, "cannot find free loopback addresses for the programs' sockets");
}

pid_t Workspace::launch(const std::string& text, std::size_t index, int output, int errors) {
    std::vector<std::string> entries = program_environment(directory_, index);
    std::vector<char*> environment;
    environment.reserve(entries.size() + 1);
    for (std::string& entry : entries) environment.push_back(entry.data());
    environment.push_back(nullptr);
    const std::array<const char*, 5> arguments = {"sh", "-c", "--", text.c_str(), nullptr};

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    pid_t pid = 0;
    const int error = posix_spawn(&pid, "/bin/sh", &actions, &attributes,
                                  const_cast<char**>(arguments.data()), environment.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start /bin/sh");
    groups_.push_back(pid);
    tell_janitor(to_janitor_, pid);
    return pid;
}

void Workspace::end_processes() {
    for (const pid_t group : groups_) kill(-group, SIGKILL);
    tell_janitor(to_janitor_, 0);
    for (const pid_t group : std::exchange(groups_, {})) waitpid(group, nullptr, 0);
    // Those that left their group come here once their parents have ended.
    for (bool any = true; any;) {
        any = false;
        std::ifstream children(fmt::format("/proc/self/task/{}/children", getpid()));
        for (pid_t child = 0; children >> child;) {
            if (child == janitor_ || kill(child, SIGKILL) != 0) continue;
            any = waitpid(child, nullptr, 0) == child || any;
        }
    }
}

}  // namespace rnicsim::exec
