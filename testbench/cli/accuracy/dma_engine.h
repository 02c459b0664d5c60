// The DMA engine of the NFP-6000 that pcie-bench measured, in front of the model's PCIe link.
#pragma once

#include "model/pcie/config/config.h"

namespace rnicsim::cli {

enum class DmaTest { read, write, write_and_read };

// Of one direction, with many transfers under way.
double dma_gbps(const pcie::Config& config, DmaTest test, std::uint32_t bytes);
// Of one transfer alone, or of a write and then a read.
double dma_latency_ns(const pcie::Config& config, DmaTest test, std::uint32_t bytes);

}  // namespace rnicsim::cli
