// A capture file, as `rnicsim check` reads it. The input is a byte of settings and then the file.
#include <cstdio>
#include <string>

#include "testbench/fuzz/targets.h"
#include "traces/check/capture.h"
#include "traces/check/printer.h"

namespace rnicsim::fuzz {
namespace {

class CountingListener final : public check::Listener {
public:
    explicit CountingListener(check::Listener* next) : next_(next) {}

    void found(const check::Violation& violation) override {
        ++violations;
        check_message(to_string(violation));
        if (next_ != nullptr) next_->found(violation);
    }
    void ended(const check::Connection& connection) override {
        if (next_ != nullptr) next_->ended(connection);
    }

    std::uint64_t violations = 0;

private:
    check::Listener* next_;
};

// Returns how many frames there were.
std::uint64_t feed_checker(std::string file, bool mend, check::Checker& checker) {
    std::uint64_t frames = 0;
    try {
        const auto capture = check::Capture::open(fmemopen(file.data(), file.size(), "rb"));
        for (check::Frame frame; capture->next(frame); ++frames) {
            // A copy, behind which ASan sees a read.
            const auto bytes =
                mend ? with_checksums(frame.bytes) : std::vector(frame.bytes.begin(), frame.bytes.end());
            frame.bytes = bytes;
            checker.take(frame);
        }
    } catch (const check::CaptureError& error) {
        check_message(error.what());
    }
    return frames;
}

}  // namespace

void captures(Bytes input) {
    if (input.empty()) return;
    const auto setting = [&](int bit) { return (input[0] >> bit & 1) != 0; };
    check::Options options{.complete = setting(1)};
    if (setting(2)) options.most_flows = 4;
    static std::FILE* const nowhere = std::fopen("/dev/null", "w");
    std::optional<check::Printer> printer;
    if (setting(3))
        printer.emplace(nowhere, setting(4) ? check::Printer::Format::json : check::Printer::Format::text);

    CountingListener listener(printer ? &*printer : nullptr);
    check::Checker checker(listener, options);
    const std::uint64_t frames = feed_checker(std::string(as_text(input.subspan(1))), setting(0), checker);
    const check::Totals totals = checker.finish();
    require(totals.frames == frames && totals.violations == listener.violations,
            "the totals are what was seen");
    if (printer) printer->finish(totals);
}

}  // namespace rnicsim::fuzz
