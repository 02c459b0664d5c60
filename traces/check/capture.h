// Reads the frames of a pcap or pcapng file, which may be compressed by gzip, one at a time.
#pragma once

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>

#include "traces/check/checker.h"

namespace rnicsim::check {

// The text says what is wrong with the file, without its name.
class CaptureError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class Capture {
public:
    // Takes the file over, which may be a pipe. Throws CaptureError.
    static std::unique_ptr<Capture> open(std::FILE* file);
    virtual ~Capture() = default;

    // False at the end. Frames count from 1, and their bytes last until the next call. Throws CaptureError.
    virtual bool next(Frame& frame) = 0;
    // Whether the file has ended within a frame.
    bool truncated() const { return truncated_; }

protected:
    bool truncated_ = false;
};

}  // namespace rnicsim::check
