// `rnicsim check`.
#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "model/params/parameters.h"
#include "model/params/text.h"
#include "testbench/cli/commands.h"
#include "testbench/cli/terminal.h"
#include "traces/check/capture.h"
#include "traces/check/printer.h"

namespace rnicsim::cli {
namespace {

check::Options check_options(const CheckArguments& arguments) {
    check::Options options{.complete = arguments.complete};
    const std::vector<std::string> names(check::rule_names.begin(), check::rule_names.end());
    try {
        for (const std::string& rule : arguments.ignore) options.ignored.set(params::choose(rule, names));
    } catch (const params::ValueError& error) {
        throw InputError(fmt::format("--ignore: {}", error.what()));
    }
    return options;
}

// How far a regular file has been read. A pipe has no size, and gets no bar.
class ReadingBar {
public:
    ReadingBar(const std::string& path, std::FILE* file) : file_(file) {
        std::error_code error;
        size_ = std::filesystem::file_size(path, error);
        if (error) size_ = 0;
    }

    void update(std::uint64_t frames) {
        constexpr std::uint64_t frames_between_updates = 4096;
        if (size_ == 0 || frames % frames_between_updates != 0) return;
        bar.update(static_cast<double>(std::ftell(file_)) / static_cast<double>(size_),
                   fmt::format("{} frames", frames));
    }

    ProgressBar bar;

private:
    std::FILE* file_;
    std::uintmax_t size_ = 0;
};

class TerminalPrinter : public check::Printer {
public:
    TerminalPrinter(bool json, ProgressBar& bar)
        : Printer(stdout, json ? Format::json : Format::text), bar_(bar) {}

    void found(const check::Violation& violation) override {
        bar_.erase();
        Printer::found(violation);
        // The capture may be a pipe from a running tcpdump.
        std::fflush(stdout);
    }

private:
    ProgressBar& bar_;
};

int check_open_capture(const CheckArguments& arguments, const check::Options& options, std::FILE* file) {
    const std::unique_ptr<check::Capture> capture = check::Capture::open(file);
    ReadingBar reading(arguments.capture, file);
    TerminalPrinter printer(arguments.json, reading.bar);
    check::Checker checker(printer, options);
    catch_stop_signals();
    check::Frame frame;
    std::string refusal;
    try {
        while (!stop_requested() && capture->next(frame)) {
            checker.take(frame);
            reading.update(frame.number);
        }
    } catch (const check::CaptureError& error) {
        if (!stop_requested()) refusal = error.what();
    }
    const check::Totals totals = checker.finish();
    if (refusal.empty() && totals.frames != 0 && totals.unknown_link_frames == totals.frames) {
        refusal = fmt::format("its link type is {}; valid: Ethernet, Linux cooked, raw IP, loopback",
                              frame.link_type);
    }
    std::vector<std::string> notes;
    if (capture->truncated())
        notes.push_back(fmt::format("the file breaks off after frame {}", frame.number));
    if (stop_requested()) notes.push_back(fmt::format("interrupted after frame {}", frame.number));
    reading.bar.erase();
    printer.finish(totals, notes, refusal.empty() && !stop_requested());
    if (!refusal.empty()) throw check::CaptureError(refusal);
    if (stop_requested()) return exit_interrupted;
    return totals.violations == 0 ? exit_ok : exit_failure;
}

}  // namespace

int check_capture(const CheckArguments& arguments) {
    const check::Options options = check_options(arguments);
    const bool piped = arguments.capture == "-";
    try {
        std::FILE* file = piped ? stdin : std::fopen(arguments.capture.c_str(), "rbe");
        if (file == nullptr) throw check::CaptureError(std::strerror(errno));
        return check_open_capture(arguments, options, file);
    } catch (const check::CaptureError& error) {
        std::fflush(stdout);
        throw InputError(
            fmt::format("cannot read {}: {}", piped ? "standard input" : arguments.capture, error.what()));
    }
}

}  // namespace rnicsim::cli
