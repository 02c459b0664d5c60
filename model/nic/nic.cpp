#include <rnicsim/nic.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <deque>
#include <optional>
#include <stdexcept>

#include "model/nic/config/profiles.h"
#include "model/nic/device.h"
#include "model/nic/dma_socket.h"
#include "model/params/text.h"
#include "model/sim/tlm/frame_socket.h"

namespace rnicsim {
namespace {

static_assert(Nic::error_address == nic::Events::error_address);

class BarTarget final : public sim::Target {
public:
    BarTarget(sim::Kernel& kernel, tlm::tlm_target_socket<>& socket, nic::Device& device)
        : Target(kernel, socket),
          device_(device),
          refused_(
              device.core().counter("bar_errors", "BAR transactions refused for their address or shape")) {}

    unsigned transport_dbg(tlm::tlm_generic_payload& payload) override {
        if (!payload.is_read() || check_range(payload) != tlm::TLM_OK_RESPONSE) return 0;
        const std::span data(payload.get_data_ptr(), payload.get_data_length());
        if (const auto offset = config_offset(payload)) {
            device_.config_peek(*offset, data);
        } else {
            device_.peek(payload.get_address(), data);
        }
        return payload.get_data_length();
    }

private:
    static std::optional<std::uint32_t> config_offset(const tlm::tlm_generic_payload& payload) {
        const std::uint64_t offset = payload.get_address() - Nic::config_window;
        return offset < abi::config_size ? std::optional(static_cast<std::uint32_t>(offset)) : std::nullopt;
    }

    static tlm::tlm_response_status check_range(const tlm::tlm_generic_payload& payload) {
        const std::uint64_t address = payload.get_address();
        const unsigned length = payload.get_data_length();
        if (config_offset(payload)) {
            if (length != 1 && length != 2 && length != 4) return tlm::TLM_BURST_ERROR_RESPONSE;
            return address % length != 0 ? tlm::TLM_ADDRESS_ERROR_RESPONSE : tlm::TLM_OK_RESPONSE;
        }
        if (address >= abi::bar_size || length > abi::bar_size - address || address % 4 != 0) {
            return tlm::TLM_ADDRESS_ERROR_RESPONSE;
        }
        return length == 0 || length % 4 != 0 ? tlm::TLM_BURST_ERROR_RESPONSE : tlm::TLM_OK_RESPONSE;
    }

    static tlm::tlm_response_status check(const tlm::tlm_generic_payload& payload) {
        const std::span enables(payload.get_byte_enable_ptr(), payload.get_byte_enable_ptr() != nullptr
                                                                   ? payload.get_byte_enable_length()
                                                                   : 0);
        if (std::any_of(enables.begin(), enables.end(), [](auto byte) { return byte != TLM_BYTE_ENABLED; })) {
            return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
        }
        // Many initiators leave the streaming width at 0 and mean no streaming.
        const unsigned width = payload.get_streaming_width();
        return width != 0 && width < payload.get_data_length() ? tlm::TLM_BURST_ERROR_RESPONSE
                                                               : check_range(payload);
    }

    Time access(tlm::tlm_generic_payload& payload, Time time) override {
        payload.set_response_status(check(payload));
        const std::span data(payload.get_data_ptr(), payload.get_data_length());
        const auto config = config_offset(payload);
        if (!payload.is_response_ok()) {
            refuse(payload);
        } else if (config && payload.is_write()) {
            return device_.config_write(*config, data, time) - time;
        } else if (config && payload.is_read()) {
            return device_.config_read(*config, data, time) - time;
        } else if (payload.is_write()) {
            device_.mmio_write(payload.get_address(), data, time);
        } else if (payload.is_read()) {
            return device_.mmio_read(payload.get_address(), data, time) - time;
        }
        return {};
    }

    void refuse(const tlm::tlm_generic_payload& payload) {
        ++refused_;
        if (const auto offset = config_offset(payload)) {
            return device_.core().warn(
                "access of {} bytes at {:#x} refused: configuration space takes 1, 2 or 4 aligned bytes",
                payload.get_data_length(), *offset);
        }
        device_.core().warn(
            "access of {} bytes at {:#x} refused: the BAR takes whole aligned words below {:#x}",
            payload.get_data_length(), payload.get_address(), abi::bar_size);
    }

    nic::Device& device_;
    std::uint64_t& refused_;
};

void require(bool condition, const char* complaint) {
    if (!condition) throw std::invalid_argument(complaint);
}

const nic::Profile& find_profile(std::string_view name) {
    std::vector<std::string> names;
    for (const nic::Profile& profile : nic::profiles()) {
        if (profile.name == name) return profile;
        names.emplace_back(profile.name);
    }
    throw std::invalid_argument(
        fmt::format("no built-in NIC profile {}; use {}", params::quote(name), params::one_of(names)));
}

void set_parameter(const params::Parameters& parameters, std::string_view key, std::string_view value) {
    const params::Parameter* parameter = parameters.find(key);
    if (parameter == nullptr) {
        std::vector<std::string> keys;
        for (const params::Parameter& known : parameters.all()) keys.push_back(known.key);
        throw std::invalid_argument(fmt::format("no NIC parameter {}; {}`rnicsim params nic` lists them",
                                                params::quote(key), params::suggestion(key, keys)));
    }
    try {
        parameter->set(value);
    } catch (const params::ValueError& error) {
        throw std::invalid_argument(fmt::format("NIC parameter {}: {}", key, error.what()));
    }
}

nic::Setup setup_from(const NicOptions& options) {
    require((options.mac[0] & 1) == 0, "the NIC's mac must not be a multicast address");
    require(options.port_bits_per_second >= 1'000'000,
            "the NIC's port_bits_per_second must be at least 1000000");
    require(options.ethernet_mtu >= 576 && options.ethernet_mtu <= 16000,
            "the NIC's ethernet_mtu must be 576 to 16000");
    require(options.run_ahead >= Time{}, "the NIC's run_ahead must not be negative");
    nic::Setup setup{{}, options.mac, options.port_bits_per_second, options.ethernet_mtu, options.enabled};
    params::Parameters parameters;
    declare(parameters, setup.config);
    for (const nic::Profile::Value& own : find_profile(options.profile).values)
        set_parameter(parameters, own.key, own.value);
    for (const auto& [key, value] : options.parameters) set_parameter(parameters, key, value);
    return setup;
}

// What a NIC needs to run outside a testbench.
struct OwnSimulation {
    explicit OwnSimulation(Time run_ahead) : kernel("kernel", context, run_ahead) {
        context.log.listen([](const sim::LogRecord& record) {
            const auto severity = record.level == sim::Level::info ? sc_core::SC_INFO : sc_core::SC_WARNING;
            sc_core::sc_report_handler::report(severity, "rnicsim", sim::to_string(record).c_str(), __FILE__,
                                               __LINE__);
        });
    }

    sim::Context context;
    sim::Kernel kernel;
};

struct SecondSockets {
    tlm::tlm_initiator_socket<> tx{"tx2"};
    tlm::tlm_target_socket<> rx{"rx2"};
};

}  // namespace

struct Nic::Parts {
    Parts(Nic& nic, std::unique_ptr<OwnSimulation> simulation, sim::Kernel& its_kernel,
          const nic::Setup& setup, sim::CallStyle style)
        : own(std::move(simulation)),
          kernel(its_kernel),
          second(setup.config.ports > 1 ? std::make_unique<SecondSockets>() : nullptr),
          dma(kernel, fmt::format("{}.dma", nic.name()), nic.dma, style),
          msi(kernel, nic.msi, style),
          device(kernel.context(), nic.name(), setup, dma, nic::InterruptLine::to<&Parts::interrupt>(this),
                 make_wires(nic, style)),
          bar(kernel, nic.bar, device) {
        msi.on_refusal(sim::Initiator::Refusal::to<&Parts::interrupt_refused>(this));
        for (unsigned port = 0; port < senders.size(); ++port) {
            senders[port].on_refusal(sim::Initiator::Refusal::to<&Parts::frame_refused>(this));
            receivers.emplace_back(kernel, port == 0 ? nic.rx : second->rx,
                                   sim::FrameReceiver::Handler::to<&nic::Port::receive>(&device.port(port)));
        }
    }

    std::vector<nic::WireOut> make_wires(Nic& nic, sim::CallStyle style) {
        senders.emplace_back(kernel, nic.tx, style);
        if (second) senders.emplace_back(kernel, second->tx, style);
        std::vector<nic::WireOut> wires;
        for (sim::FrameSender& sender : senders)
            wires.push_back(nic::WireOut::to<&sim::FrameSender::send>(&sender));
        return wires;
    }

    unsigned existing(unsigned port) const {
        if (port < senders.size()) return port;
        throw std::out_of_range(
            fmt::format("{} has no port {}: they count from 0, and the parameter `ports` is {}",
                        device.core().path(), port, senders.size()));
    }

    void interrupt_refused(const tlm::tlm_generic_payload& payload) {
        ++msi_errors;
        device.core().warn("the MSI-X message to {:#x} got {}; is the vector's address right?",
                           payload.get_address(), payload.get_response_string());
    }

    void frame_refused(const tlm::tlm_generic_payload& payload) {
        ++tx_errors;
        device.core().warn("a frame of {} bytes is lost: it got {} on the tx socket",
                           payload.get_data_length(), payload.get_response_string());
    }

    void interrupt(std::uint64_t address, std::uint32_t data, Time time) {
        wire::PacketPtr buffer = device.core().context().packets.with_payload(sizeof data);
        boost::endian::store_little_u32(buffer->payload(), data);
        const std::span bytes(buffer->payload(), sizeof data);
        msi.issue({.command = tlm::TLM_WRITE_COMMAND,
                   .address = address,
                   .data = bytes,
                   .packet = std::move(buffer)},
                  time);
    }

    std::unique_ptr<OwnSimulation> own;
    sim::Kernel& kernel;
    std::unique_ptr<SecondSockets> second;
    nic::DmaSocket dma;
    sim::Initiator msi;
    std::deque<sim::FrameSender> senders;
    nic::Device device;
    BarTarget bar;
    std::deque<sim::FrameReceiver> receivers;
    std::uint64_t& msi_errors = device.core().counter("msi_errors", "MSI-X messages that the host refused");
    std::uint64_t& tx_errors =
        device.core().counter("tx_errors", "Frames that the tx socket's target refused");
};

Nic::Nic(const sc_core::sc_module_name& name, const NicOptions& options)
    : sc_module(name), bar("bar"), dma("dma"), msi("msi"), tx("tx"), rx("rx") {
    const nic::Setup setup = setup_from(options);
    auto own = std::make_unique<OwnSimulation>(options.run_ahead);
    sim::Kernel& kernel = own->kernel;
    parts_ =
        std::make_unique<Parts>(*this, std::move(own), kernel, setup,
                                options.blocking ? sim::CallStyle::blocking : sim::CallStyle::non_blocking);
}

Nic::Nic(const sc_core::sc_module_name& name, sim::Kernel& kernel, const nic::Setup& setup)
    : sc_module(name),
      bar("bar"),
      dma("dma"),
      msi("msi"),
      tx("tx"),
      rx("rx"),
      parts_(std::make_unique<Parts>(*this, nullptr, kernel, setup, sim::CallStyle::non_blocking)) {}

Nic::~Nic() = default;

unsigned Nic::ports() const { return static_cast<unsigned>(parts_->senders.size()); }

tlm::tlm_initiator_socket<>& Nic::tx_of(unsigned port) {
    return parts_->existing(port) == 0 ? tx : parts_->second->tx;
}

tlm::tlm_target_socket<>& Nic::rx_of(unsigned port) {
    return parts_->existing(port) == 0 ? rx : parts_->second->rx;
}

void Nic::set_link(unsigned port, bool up) {
    const sim::Kernel::Entry entry(parts_->kernel);
    parts_->device.set_link(parts_->existing(port), up);
}

void Nic::inject(const DeviceFault& fault) { parts_->device.inject(fault); }

void Nic::set_log(LogTopics topics) { parts_->device.set_log(topics); }

std::map<std::string, std::uint64_t> Nic::counters() const {
    const std::string prefix = fmt::format("{}.", name());
    std::map<std::string, std::uint64_t> values;
    for (const sim::Counter& counter : parts_->device.core().context().counters) {
        const std::string full = fmt::format("{}.{}", counter.block, counter.name);
        if (full.starts_with(prefix)) values[full.substr(prefix.size())] = counter.value;
    }
    return values;
}

nic::Device& Nic::device() { return parts_->device; }

void set_congestion_control(Nic& nic, CongestionControlFactory factory) {
    nic.device().set_congestion_control(std::move(factory));
}

}  // namespace rnicsim
