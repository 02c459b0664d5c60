#include "testbench/cli/accuracy/measurements.h"

#include <fmt/core.h>
#include <rnicsim/testbench.h>

#include <algorithm>

#include "model/params/text.h"
#include "testbench/cli/accuracy/dma_engine.h"
#include "testbench/scenario/scenario.h"

namespace rnicsim::cli {
namespace {

using Overrides = std::vector<std::string>;

constexpr std::string_view kube_ansible =
    "perftest on ConnectX-5 at 100GbE: https://github.com/starcloud-ai/kube-ansible/blob/"
    "67639ab842cde7af992ac9c3e2258be6f9e78cbd/roles/k8s-cni/benchmark.md";
constexpr std::string_view gpu_operator =
    "perftest on an mlx5 NIC at 100GbE: https://github.com/NVIDIA/cloud-native-docs/blob/"
    "52dcb7b8d956784344e241df476de17094a4574c/gpu-operator/gpu-operator-rdma.rst";
constexpr std::string_view azure_hc =
    "perftest on ConnectX-5, InfiniBand, in virtual machines: "
    "https://github.com/arsenvlad/azure-hc-vm-example/blob/"
    "2baae20e878fd24cadbb50a1447f9055776a4fff/README.md";
constexpr std::string_view erpc =
    "Kalia, Kaminsky and Andersen: Datacenter RPCs can be General and Fast, NSDI 2019, figure 1. ConnectX-5 "
    "with two ports of 40GbE";
constexpr std::string_view pcie_bench =
    "pcie-bench, NFP-6000 on a Xeon E5-2630 v4, PCIe 3 x8: https://github.com/pcie-bench/data/tree/"
    "b2abf2f78ac28837c8ecda200f7d898d779340d3/nfp6000-1.2GHz_bdw-Xeon-E5-2630v4-dell-t430-s0-s0-s0";

WorkloadResults run_on_star(std::string_view rate, std::string_view keys, const Overrides& overrides) {
    const std::string text = fmt::format(
        "{{payload: off, network: {{topology: star, rate: {}}}, workloads: [{{name: w, {}}}]}}", rate, keys);
    const Results results = Testbench::from_yaml(text, overrides)->run();
    if (!results.ok) throw std::runtime_error(params::join(results.failures, "; "));
    return results.workloads.front();
}

// Fewer than perftest's when they are large, which hardly changes a steady rate.
std::uint32_t messages_of(std::uint32_t bytes, std::uint32_t most) {
    return std::clamp((16U << 20) / bytes, 3U, most);
}

Measurement::Model latency_us(std::string_view keys) {
    return [keys](std::uint32_t bytes, const Overrides& overrides) {
        const std::string all =
            fmt::format("kind: latency, size: {}, count: {}, {}", bytes, messages_of(bytes, 20), keys);
        return run_on_star("100Gbps", all, overrides).latency_ns.p50 / 1000;
    };
}

Measurement::Model stream(std::string_view op, double WorkloadResults::*result) {
    return [op, result](std::uint32_t bytes, const Overrides& overrides) {
        const std::string keys = fmt::format(
            "kind: bandwidth, op: {}, size: {}, count: {}, mtu: 1024, depth: 128, signal_every: 100", op,
            bytes, messages_of(bytes, 5000));
        return run_on_star("100Gbps", keys, overrides).*result;
    };
}

// The threads and the depth are assumed. The two ports are taken as one link.
double reads_over_qps(std::uint32_t qps, const Overrides& overrides) {
    const std::string keys = fmt::format(
        "kind: bandwidth, op: read, size: 16, qps: {}, threads: 14, depth: 4, qp_order: random, count: {}",
        qps, 20000 + 20 * qps);
    return run_on_star("80Gbps", keys, overrides).rate_mops;
}

Measurement::Model dma(double (*result)(const pcie::Config&, DmaTest, std::uint32_t), DmaTest test) {
    return [result, test](std::uint32_t bytes, const Overrides& overrides) {
        constexpr std::string_view slot =
            "hosts: {0: {nic: {pcie: {gen: 3, lanes: 8, max_payload: 256, max_read_request: 4KiB}}}}";
        return result(scenario::load_text(slot, {}, {overrides}).hosts.front().nic.pcie, test, bytes);
    };
}

}  // namespace

std::vector<Measurement> measurements() {
    // clang-format off
    return {
        {"write-latency", "WRITE latency, half a ping-pong", kube_ansible, "bytes", "us", 3,
         latency_us("op: write, inline: 220, mtu: 1024"), {{2, 1.26}}, {64, 128, 220, 256, 1024, 4096}},
        {"write-latency-loopback", "WRITE latency in loopback", kube_ansible, "bytes", "us", 3,
         latency_us("op: write, inline: 220, mtu: 1024, to: 0"), {{2, 0.78}}},
        {"read-latency", "READ latency", kube_ansible, "bytes", "us", 3,
         latency_us("op: read, mtu: 1024"), {{2, 2.40}}, {64, 256, 1024, 4096}},
        {"read-latency-loopback", "READ latency in loopback", kube_ansible, "bytes", "us", 3,
         latency_us("op: read, mtu: 1024, to: 0"), {{2, 1.48}}},
        {"atomic-rate", "Fetch-and-add on one address", kube_ansible, "bytes", "M/s", 5,
         stream("fetch-add", &WorkloadResults::rate_mops), {{8, 2.166391}}},
        {"write-goodput", "WRITE goodput", kube_ansible, "bytes", "Gb/s", 5,
         stream("write", &WorkloadResults::goodput_gbps), {{65536, 92.47}}},
        {"write-rate", "WRITE rate against size", gpu_operator, "bytes", "M/s", 5,
         stream("write", &WorkloadResults::rate_mops),
         {{2, 6.897101}, {4, 6.995646}, {8, 7.014752}, {16, 7.017509}, {32, 7.020162}, {64, 7.007110},
          {128, 7.009540}, {256, 7.313517}, {512, 7.259329}, {1024, 7.178529}, {2048, 5.582931},
          {4096, 2.809574}, {8192, 1.408535}, {16384, 0.705381}, {32768, 0.352302}, {65536, 0.176196},
          {131072, 0.088131}, {262144, 0.044080}, {524288, 0.022034}, {1048576, 0.011015},
          {2097152, 0.005507}, {4194304, 0.002753}, {8388608, 0.001377}}},
        {"qp-count", "Rate of 16-byte READs against QPs", erpc, "QPs", "M/s", 10,
         reads_over_qps, {{112, 43.0}, {4480, 23.0}}, {560, 1120, 2240}},
        {"pcie-read", "PCIe: DMA reads", pcie_bench, "bytes", "Gb/s", 10,
         dma(dma_gbps, DmaTest::read),
         {{256, 47.67}, {512, 55.03}, {768, 55.25}, {1024, 55.41}, {1280, 55.43}, {1536, 55.58},
          {1792, 55.59}, {2048, 55.58}}},
        {"pcie-write", "PCIe: DMA writes", pcie_bench, "bytes", "Gb/s", 10,
         dma(dma_gbps, DmaTest::write),
         {{256, 50.49}, {512, 53.01}, {768, 52.14}, {1024, 53.01}, {1280, 52.45}, {1536, 53.01},
          {1792, 52.63}, {2048, 53.01}}},
        {"pcie-both", "PCIe: DMA both ways, each direction", pcie_bench, "bytes", "Gb/s", 10,
         dma(dma_gbps, DmaTest::write_and_read),
         {{256, 42.09}, {512, 42.68}, {768, 43.07}, {1024, 43.56}, {1280, 46.95}, {1536, 50.84},
          {1792, 51.41}, {2048, 52.00}}},
        {"pcie-read-latency", "PCIe: latency of a DMA read", pcie_bench, "bytes", "ns", 10,
         dma(dma_latency_ns, DmaTest::read),
         {{256, 626.7}, {512, 706.7}, {768, 773.3}, {1024, 853.3}, {1280, 920.0}, {2048, 1133.3}}},
        {"pcie-both-latency", "PCIe: latency of a DMA write and a read", pcie_bench, "bytes", "ns", 10,
         dma(dma_latency_ns, DmaTest::write_and_read),
         {{256, 880.0}, {512, 1013.3}, {768, 1133.3}, {1024, 1266.7}, {1280, 1413.3}, {2048, 1840.0}}},
        {"send-latency", "SEND latency against size, not inline", azure_hc, "bytes", "us", std::nullopt,
         latency_us("op: send, mtu: 4096"),
         {{2, 2.66}, {4, 2.54}, {8, 2.56}, {16, 2.55}, {32, 2.56}, {64, 2.61}, {128, 2.65}, {256, 2.69},
          {512, 2.73}, {1024, 2.93}, {2048, 3.15}, {4096, 3.66}, {8192, 4.37}, {16384, 5.88}, {32768, 8.07},
          {65536, 11.10}, {131072, 20.61}, {262144, 32.23}, {524288, 59.42}, {1048576, 101.32},
          {2097152, 188.55}, {4194304, 361.40}, {8388608, 708.96}}},
    };
    // clang-format on
}

}  // namespace rnicsim::cli
