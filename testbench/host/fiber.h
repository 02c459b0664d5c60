#pragma once

#include <cstddef>

#include "model/sim/callback.h"

namespace rnicsim::host {

// A stack of its own for one function, which never returns. Whoever destroys the fiber must first have
// brought it to a point where nothing on that stack needs destruction.
class Fiber {
public:
    // Throws std::bad_alloc.
    explicit Fiber(sim::Callback<> body);
    ~Fiber();
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;

    // From outside: runs the body until it suspends.
    void resume();
    // From the body.
    void suspend();

private:
    // The C++ runtime's record of the exceptions under way, which it keeps for each real thread only.
    struct Exceptions {
        void* caught = nullptr;
        unsigned uncaught = 0;
    };
    struct Start;

    void arrive(void* caller);

    sim::Callback<> body_;
    char* stack_ = nullptr;
    void* context_ = nullptr;
    void* caller_ = nullptr;
    Exceptions exceptions_;
    Exceptions& current_;  // the runtime's own, for the one real thread that makes and resumes the fiber
    // For AddressSanitizer.
    void* fake_stack_ = nullptr;
    const void* caller_stack_ = nullptr;
    std::size_t caller_stack_size_ = 0;
    bool leaving_ = false;
};

}  // namespace rnicsim::host
