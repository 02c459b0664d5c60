#include "model/nic/config/profiles.h"

namespace rnicsim::nic {

std::span<const Profile> profiles() {
    constexpr std::uint64_t gbps = 1'000'000'000;
    constexpr std::string_view host_interface = "derived: the card's host interface";
    constexpr std::string_view scaled = "assumed: cx5-100g's, scaled with the port's rate";
    constexpr std::string_view lumina_nak = "derived: Lumina, 2 us to generate a NAK on a ConnectX-6 Dx";
    constexpr std::string_view lumina_rewind =
        "derived: Lumina, 2 to 6 us to react to a NAK on a ConnectX-6 Dx";
    static const std::vector<Profile> all = {
        {"cx5-100g", 100 * gbps, {}},
        {"cx4lx-25g",
         25 * gbps,
         {{"pcie.gen", "3", host_interface},
          {"pcie.lanes", "8", host_interface},
          {"wqe_units", "5", "assumed: half of cx5-100g's"},
          {"cycles.reread", "150000", "derived: Lumina, 150 us to ask again for a READ on a ConnectX-4 Lx"}}},
        {"cx6-200g",
         200 * gbps,
         {{"pcie.gen", "4", host_interface},
          {"pcie.lanes", "16", host_interface},
          {"wqe_units", "20", scaled},
          {"cache.outstanding_misses", "24", scaled},
          {"tx_buffer", "64KiB", scaled},
          {"rx_buffer", "512KiB", scaled},
          {"cycles.nak", "1700", lumina_nak},
          {"cycles.rewind", "3000", lumina_rewind}}},
        {"cx7-400g",
         400 * gbps,
         {{"pcie.gen", "5", host_interface},
          {"pcie.lanes", "16", host_interface},
          {"wqe_units", "40", scaled},
          {"cache.outstanding_misses", "48", scaled},
          {"cycles.tx_packet", "4", "assumed: enough for the port's rate with a path MTU of 256"},
          {"cycles.rx_packet", "3", "assumed: enough for the port's rate with a path MTU of 256"},
          {"tx_buffer", "128KiB", scaled},
          {"rx_buffer", "1MiB", scaled}}},
        {"iwarp-100g", 100 * gbps, {{"transport", "iwarp", ""}}},
    };
    return all;
}

}  // namespace rnicsim::nic
