// libFuzzer's entry. One program holds all targets, and RNICSIM_FUZZ_TARGET names the one to run.
#include <malloc.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "testbench/fuzz/targets.h"

namespace rnicsim::fuzz {
namespace {

using Target = void (*)(Bytes);

Target chosen_target() {
    const std::map<std::string_view, Target> targets{{"frames", frames},
                                                     {"stream", stream},
                                                     {"captures", captures},
                                                     {"imports", imports},
                                                     {"scenarios", scenarios}};
    const char* name = std::getenv("RNICSIM_FUZZ_TARGET");
    const auto found = targets.find(name != nullptr ? name : "");
    if (found != targets.end()) return found->second;
    std::fputs("RNICSIM_FUZZ_TARGET names no target; see scripts/fuzz --help\n", stderr);
    std::_Exit(2);
}

}  // namespace

void require(bool holds, const char* claim) {
    if (holds) return;
    std::fprintf(stderr, "this does not hold: %s\n", claim);
    std::abort();
}

wire::PacketPtr exact_packet(wire::PacketPool& pool, Bytes frame) {
    wire::PacketPtr packet = pool.from_bytes(frame);
    const std::size_t spare = malloc_usable_size(packet.get()) - sizeof(wire::Packet) - frame.size();
    ASAN_POISON_MEMORY_REGION(packet->bytes().data() + frame.size(), spare);
    return packet;
}

void check_message(std::string_view message) {
    require(!message.empty(), "an error has a message");
    require(std::ranges::none_of(message, [](unsigned char c) { return c < ' '; }),
            "a message has no control characters");
}

}  // namespace rnicsim::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const auto target = rnicsim::fuzz::chosen_target();
    target({data, size});
    return 0;
}
