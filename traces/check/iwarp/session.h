// What the layers of one TCP connection share. Its two sides are 0, which was seen first, and 1.
#pragma once

#include "traces/check/context.h"

namespace rnicsim::check {

struct Session {
    // An MPA request or reply.
    struct Opening {
        bool reply = false;
        bool wants_markers = false;
        bool reject = false;
        bool peer_to_peer = false;
        std::uint8_t revision = 0;
    };

    Context& context;
    Connection summary;
    bool recognised = false;  // as iWARP
    std::array<std::optional<Opening>, 2> openings;
    std::optional<bool> crc;
    std::optional<Violation> if_recognised;

    Violation violation(std::size_t side, std::uint64_t frame, Rule rule, std::string subject,
                        std::string actual, std::string expected) const {
        return {frame,
                rule,
                std::move(subject),
                std::move(actual),
                std::move(expected),
                summary.ends[side],
                summary.ends[1 - side]};
    }
    // Other traffic is not judged.
    void report(Violation violation) {
        if (recognised) {
            context.report(violation);
        } else if (!if_recognised) {
            if_recognised = std::move(violation);
        }
    }
    void recognise() {
        recognised = true;
        if (if_recognised) context.report(*std::exchange(if_recognised, std::nullopt));
    }
};

// Part of one direction's bytes, in order.
struct Chunk {
    std::int64_t position = 0;
    Bytes bytes;  // the rest of `length` is unknown
    std::int64_t length = 0;
    std::uint64_t frame = 0;
    bool whole_segment = false;
};

}  // namespace rnicsim::check
