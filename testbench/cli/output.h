#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace rnicsim::cli {

inline constexpr const char* check_name = "check.json";
inline constexpr const char* record_name = "record.json";
inline constexpr const char* report_name = "report.html";
inline constexpr const char* timeline_name = "timeline.json";

[[noreturn]] void refuse_directory(const std::filesystem::path& directory, std::string_view cause);
// Makes the directory. Throws InputError unless those files can be written there without harm to an input.
void claim_directory(const std::filesystem::path& directory, const std::vector<std::string>& files,
                     const std::vector<std::filesystem::path>& inputs);
// Whole or not at all. Throws std::runtime_error.
void write_whole(const std::filesystem::path& file, std::string_view text);

// The directory of one run. Whenever it holds a results.json, the traces, the files of flows, the record
// and the report are of the same run.
class Output {
public:
    // Makes the directory and sets an earlier run's files aside. `captures` names those that this run writes.
    // Throws InputError, with no file touched, if the directory cannot be used or an input lies in the way.
    Output(std::filesystem::path directory, const std::set<std::string>& captures,
           const std::vector<std::filesystem::path>& inputs);

    std::filesystem::path results_path() const { return directory_ / "results.json"; }
    // Whole or not at all. Throws std::runtime_error.
    void write_results(std::string_view json) const;

private:
    std::vector<std::filesystem::path> earlier_captures() const;

    std::filesystem::path directory_;
    bool set_aside_ = false;  // the earlier results.json, which is kept until the new one is whole
};

}  // namespace rnicsim::cli
