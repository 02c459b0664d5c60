#include "testbench/exec/preload/lap_reads.h"

#include <algorithm>
#include <cstring>
#include <optional>

namespace rnicsim::preload {

#ifdef __x86_64__
namespace {

// Of an instruction with a ModRM byte.
struct Operands {
    std::size_t size = 0;       // of the one in memory
    std::size_t immediate = 0;  // bytes behind the address
};

constexpr unsigned rex_w = 8;
constexpr unsigned rex_x = 2;
constexpr unsigned rex_b = 1;

// Jumps, pause, and comparisons of the accumulator with a constant.
bool reads_no_memory(const std::uint8_t* code) {
    return (code[0] & 0xf0) == 0x70 || code[0] == 0xeb || code[0] == 0xe9 || code[0] == 0x90 ||
           (code[0] == 0x0f && (code[1] & 0xf0) == 0x80) || (code[0] == 0xf3 && code[1] == 0x90) ||
           (code[0] & 0xfe) == 0x3c || (code[0] & 0xfe) == 0xa8;
}

// None unless it is a load, a comparison or a test. `word` is the size that the prefixes give.
std::optional<Operands> operands_of(const std::uint8_t* code, std::size_t word) {
    const std::size_t size = (code[0] & 1) != 0 ? word : 1;
    const std::size_t immediate = std::min<std::size_t>(size, 4);
    const auto with_extension = [code](int extension, Operands operands) {
        return (code[1] >> 3 & 7) == extension ? std::optional(operands) : std::nullopt;
    };
    switch (code[0] & 0xfe) {
        case 0x38:  // cmp
        case 0x3a:
        case 0x84:  // test
        case 0x8a:  // mov
            return Operands{size};
        case 0x80:  // cmp with a constant
            return with_extension(7, {size, immediate});
        case 0x82:
            return with_extension(7, {size, 1});
        case 0xf6:  // test with a constant
            return with_extension(0, {size, immediate});
        default:  // movzx and movsx
            if (code[0] != 0x0f || (code[1] & 0xf6) != 0xb6) return std::nullopt;
            return Operands{(code[1] & 1U) + 1};
    }
}

greg_t general_register(const mcontext_t& machine, unsigned number, bool extended) {
    static constexpr std::array<int, 8> low = {REG_RAX, REG_RCX, REG_RDX, REG_RBX,
                                               REG_RSP, REG_RBP, REG_RSI, REG_RDI};
    return machine.gregs[extended ? REG_R8 + number % 8 : low[number % 8]];
}

// `modrm` names memory.
std::uint64_t address_of(const mcontext_t& machine, const std::uint8_t* modrm, unsigned rex,
                         std::size_t immediate) {
    const unsigned mode = *modrm >> 6;
    const bool scaled = (*modrm & 7) == 4;
    const std::uint8_t* offset = modrm + (scaled ? 2 : 1);
    const unsigned base = offset[-1] & 7;
    const bool baseless = mode == 0 && base == 5;
    std::uint64_t address = baseless ? 0 : general_register(machine, base, (rex & rex_b) != 0);
    if (baseless && !scaled) address = reinterpret_cast<std::uint64_t>(offset + 4 + immediate);
    if (scaled && ((modrm[1] >> 3 & 7) != 4 || (rex & rex_x) != 0)) {
        const std::uint64_t index = general_register(machine, modrm[1] >> 3, (rex & rex_x) != 0);
        address += index << (modrm[1] >> 6);
    }
    std::int32_t displacement = 0;
    if (mode == 1) displacement = *offset - (*offset < 0x80 ? 0 : 0x100);
    if (mode == 2 || baseless) std::memcpy(&displacement, offset, sizeof displacement);
    return address + displacement;
}

}  // namespace

void LapReads::note(const mcontext_t& machine) {
    const auto* code = reinterpret_cast<const std::uint8_t*>(machine.gregs[REG_RIP]);
    if (!understood_ || reads_no_memory(code)) return;
    const bool narrow = *code == 0x66;
    if (narrow) ++code;
    const unsigned rex = (*code & 0xf0) == 0x40 ? *code++ : 0;
    const std::optional<Operands> operands = operands_of(code, (rex & rex_w) != 0 ? 8 : narrow ? 2 : 4);
    understood_ = operands && reads_.count < reads_.each.size();
    if (!understood_) return;
    const std::uint8_t* modrm = code + (*code == 0x0f ? 2 : 1);
    if (*modrm >> 6 == 3) return;
    reads_.each[reads_.count++] = {address_of(machine, modrm, rex, operands->immediate), operands->size};
}
#endif

}  // namespace rnicsim::preload
