#include "testbench/cli/output.h"

#include <fmt/core.h>
#include <rnicsim/testbench.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "testbench/cli/commands.h"
#include "testbench/cli/flow_files.h"
#include "testbench/scenario/scenario.h"

namespace rnicsim::cli {
namespace {

namespace fs = std::filesystem;

fs::path set_aside_name(fs::path file) { return file += ".old"; }

bool is_capture(const fs::path& file) {
    const std::string name = file.filename().string();
    if (!name.starts_with("host")) return false;
    const std::size_t host = std::strtoul(name.c_str() + 4, nullptr, 10);
    return name == scenario::capture_name(host, 1) || name == scenario::capture_name(host, 2);
}

bool is_rtl_trace(const fs::path& file) {
    const std::string name = file.stem().string();
    const fs::path kind = file.extension();
    if (!name.starts_with("host") || (kind != ".fst" && kind != ".vec" && kind != ".cov")) return false;
    const std::size_t host = std::strtoul(name.c_str() + 4, nullptr, 10);
    constexpr std::array blocks = {"gid_table", "ece", "qp_engine", "tx.icrc", "rx.icrc"};
    return std::any_of(blocks.begin(), blocks.end(),
                       [&](const char* block) { return name == fmt::format("host{}.nic.{}", host, block); });
}

fs::path temporary_in(const fs::path& directory) {
    return directory / fmt::format(".results.{}.tmp", getpid());
}

// Returns errno, or 0.
int write_new_file(const fs::path& path, std::string_view text) {
    std::remove(path.c_str());
    std::FILE* file = std::fopen(path.c_str(), "wx");
    if (file == nullptr) return errno;
    const bool written =
        std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
    const int error = written ? 0 : errno;
    return std::fclose(file) != 0 && written ? errno : error;
}

void make_directory(const fs::path& directory) {
    if (directory.empty()) refuse_directory(directory, "its name is empty");
    std::error_code error;
    if (exists(directory, error) && !is_directory(directory, error))
        refuse_directory(directory, "it is not a directory");
    create_directories(directory, error);
    if (error) refuse_directory(directory, error.message());
    const fs::path probe = temporary_in(directory);
    const int failure = write_new_file(probe, "\n");
    std::remove(probe.c_str());
    if (failure != 0) refuse_directory(directory, std::strerror(failure));
}

void check_replaceable(const fs::path& file, const std::vector<fs::path>& inputs) {
    std::error_code ignored;
    if (is_directory(file, ignored))
        refuse_directory(file.parent_path(), fmt::format("{} is a directory", file.filename().string()));
    for (const fs::path& input : inputs) {
        if (equivalent(file, input, ignored)) {
            refuse_directory(
                file.parent_path(),
                fmt::format("{} is an input of this run and would be overwritten", file.filename().string()));
        }
    }
}

}  // namespace

void refuse_directory(const fs::path& directory, std::string_view cause) {
    throw InputError(fmt::format("cannot use the output directory '{}': {}; choose another with -o",
                                 directory.string(), cause));
}

void claim_directory(const fs::path& directory, const std::vector<std::string>& files,
                     const std::vector<fs::path>& inputs) {
    make_directory(directory);
    for (const std::string& name : files) check_replaceable(directory / name, inputs);
}

Output::Output(fs::path directory, const std::set<std::string>& captures, const std::vector<fs::path>& inputs)
    : directory_(std::move(directory)) {
    make_directory(directory_);
    std::vector<fs::path> earlier = earlier_captures();
    std::error_code error;
    set_aside_ = exists(results_path(), error);
    if (set_aside_) earlier.insert(earlier.begin(), results_path());
    for (const char* name :
         {flows_csv_name, hpcc_fct_name, record_name, report_name, timeline_name, check_name}) {
        // Without an earlier run, such a file is the user's own, and stays unless this run writes one.
        if (exists(directory_ / name, error) && (set_aside_ || captures.contains(name)))
            earlier.push_back(directory_ / name);
    }
    for (const fs::path& file : earlier) {
        check_replaceable(file, inputs);
        check_replaceable(set_aside_name(file), inputs);
    }
    std::size_t kept = 0;
    for (const fs::path& file : earlier) {
        if (captures.contains(file.filename().string())) {
            fs::remove(file, error);
        } else {
            fs::rename(file, set_aside_name(file), error);
            kept += is_capture(file) ? 1 : 0;
        }
        if (error)
            refuse_directory(directory_,
                             fmt::format("cannot replace {}: {}", file.filename().string(), error.message()));
    }
    if (kept != 0)
        complain(
            fmt::format("an earlier run's captures are now {}", (directory_ / "host<N>.pcap.old").string()));
    if (std::any_of(earlier.begin(), earlier.end(), is_rtl_trace))
        complain(fmt::format("an earlier run's RTL traces are now {}",
                             (directory_ / "host<N>.nic.*.old").string()));
}

std::vector<fs::path> Output::earlier_captures() const {
    std::vector<fs::path> files;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory_, error)) {
        if (is_capture(entry.path()) || is_rtl_trace(entry.path())) files.push_back(entry.path());
    }
    if (error) refuse_directory(directory_, error.message());
    std::sort(files.begin(), files.end());
    return files;
}

void write_whole(const fs::path& file, std::string_view text) {
    const fs::path temporary = temporary_in(file.parent_path());
    int error = write_new_file(temporary, text);
    if (error == 0 && std::rename(temporary.c_str(), file.c_str()) != 0) error = errno;
    if (error == 0) return;
    std::remove(temporary.c_str());
    throw std::runtime_error(fmt::format("cannot write '{}': {}", file.string(), std::strerror(error)));
}

void Output::write_results(std::string_view json) const {
    write_whole(results_path(), json);
    if (set_aside_) std::remove(set_aside_name(results_path()).c_str());
}

}  // namespace rnicsim::cli
