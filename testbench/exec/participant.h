// One thread of a program, as a thread of its simulated host.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "testbench/exec/polling.h"
#include "testbench/exec/task_status.h"
#include "testbench/exec/world.h"

namespace rnicsim::exec {

// In lockstep the whole simulation stands still from each reply until the thread's next request: its turn.
class Participant {
public:
    enum class State {
        calling,   // or about to
        free,      // it runs without a turn
        sleeping,  // until a time or a signal
        waiting,   // for anything else
        polling,   // for long, and in vain
        dormant,   // it has polled for so long that it counts as waiting
    };

    // For the thread that says hello with this token. It gets no turn before the time.
    static void start(World& world, const std::shared_ptr<Process>& process, std::uint32_t token, Time time);

    Participant(World& world, std::shared_ptr<Process> process, std::uint32_t token);
    ~Participant();
    Participant(const Participant&) = delete;
    Participant& operator=(const Participant&) = delete;

    const Process& process() const { return *process_; }
    bool expects(const Arrival& arrival) const;
    void wake(Causes causes);

    State state() const { return state_; }
    Time deadline() const { return deadline_; }
    bool awaits_child() const { return what_ == child_wait; }
    // As "host0: rping waits for a semaphore (since 1.000us)".
    std::string describe() const;

private:
    void run(Time start);
    bool outlived() const;
    bool has_input();
    // False if the thread has gone.
    bool await_input();
    bool take_turn();
    void probe() const;
    void lose_turn(std::string_view reason, std::chrono::milliseconds patience);
    void welcome();
    // False after the thread's last request.
    bool serve(Received& request);
    void handle(const Received& request);
    void park(Received& request);
    void park_bounded_spin();
    std::vector<std::uint64_t> values_of(const SpinReads& reads) const;
    void yield(const Received& request);
    void leave();
    template <typename Attempt>
    void perform(const Received& request, Attempt attempt);
    bool hold(Time longest);
    void stir_neighbours() const;
    void pass(Time duration) const;
    Causes await(Causes causes, Time deadline);
    void reply(Bytes body, Bytes tail = {}, int give = -1);

    World& world_;
    std::shared_ptr<Process> process_;
    std::shared_ptr<Image> image_;  // null before the hello
    std::uint32_t token_;
    pid_t tid_;
    Channel channel_;
    TaskStatus status_;
    std::vector<std::uint8_t> answer_;

    State state_ = State::calling;
    std::string what_;
    Time since_{};
    Time resumed_at_{};
    Time deadline_ = never;
    host::Threads::Thread* blocked_ = nullptr;
    Causes awaited_ = 0;
    Causes causes_ = 0;    // since the last reply
    Causes woken_by_ = 0;  // from its last park

    Time last_request_{};
    unsigned timeless_requests_ = 0;  // at that same time
    Polling polling_;
    std::uint64_t stirs_ = 0;
    bool heard_ = false;       // the channel is readable
    bool unprovoked_ = false;  // it was last woken for no reason
    bool counting_ = false;    // in the spin that it was woken from
    std::chrono::milliseconds cpu_patience_;
};

}  // namespace rnicsim::exec
