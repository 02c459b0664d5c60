// Generated from model/abi/device.yaml by scripts/generate. Do not edit.
// clang-format off
#pragma once

#include "model/abi/field.h"
#include "model/abi/generated/values.h"

namespace rnicsim::abi {

// Announces send WQEs.
struct SendDoorbell {
    static constexpr std::size_t size = 8;
    static constexpr std::uint32_t offset = 0x0;
    std::array<std::uint8_t, size> bytes{};
    std::uint32_t qpn() const { return Bits<std::uint32_t, 0, 23, 0>::get(bytes.data()); }  // QP number
    SendDoorbell& set_qpn(std::uint32_t v) { Bits<std::uint32_t, 0, 23, 0>::set(bytes.data(), v); return *this; }
    std::uint32_t producer() const { return Bits<std::uint32_t, 4, 31, 0>::get(bytes.data()); }  // WQEs posted so far
    SendDoorbell& set_producer(std::uint32_t v) { Bits<std::uint32_t, 4, 31, 0>::set(bytes.data(), v); return *this; }
};

// Announces receive WQEs.
struct RecvDoorbell {
    static constexpr std::size_t size = 8;
    static constexpr std::uint32_t offset = 0x8;
    std::array<std::uint8_t, size> bytes{};
    std::uint32_t qpn() const { return Bits<std::uint32_t, 0, 23, 0>::get(bytes.data()); }  // QP number
    RecvDoorbell& set_qpn(std::uint32_t v) { Bits<std::uint32_t, 0, 23, 0>::set(bytes.data(), v); return *this; }
    std::uint32_t producer() const { return Bits<std::uint32_t, 4, 31, 0>::get(bytes.data()); }  // WQEs posted so far
    RecvDoorbell& set_producer(std::uint32_t v) { Bits<std::uint32_t, 4, 31, 0>::set(bytes.data(), v); return *this; }
};

// Frees CQ entries and arms the CQ. Arming raises the event at once if a matching entry lies beyond `consumer` and came after the last event.
struct CqDoorbell {
    static constexpr std::size_t size = 8;
    static constexpr std::uint32_t offset = 0x10;
    std::array<std::uint8_t, size> bytes{};
    std::uint32_t cqn() const { return Bits<std::uint32_t, 0, 23, 0>::get(bytes.data()); }  // CQ number
    CqDoorbell& set_cqn(std::uint32_t v) { Bits<std::uint32_t, 0, 23, 0>::set(bytes.data(), v); return *this; }
    CqArm arm() const { return Bits<CqArm, 0, 25, 24>::get(bytes.data()); }  // Request for one event
    CqDoorbell& set_arm(CqArm v) { Bits<CqArm, 0, 25, 24>::set(bytes.data(), v); return *this; }
    std::uint32_t consumer() const { return Bits<std::uint32_t, 4, 31, 0>::get(bytes.data()); }  // Entries consumed so far
    CqDoorbell& set_consumer(std::uint32_t v) { Bits<std::uint32_t, 4, 31, 0>::set(bytes.data(), v); return *this; }
};

// Frees EQ entries and arms the EQ for one interrupt, which comes at once if entries lie beyond `consumer`. A new EQ is armed.
struct EqDoorbell {
    static constexpr std::size_t size = 8;
    static constexpr std::uint32_t offset = 0x18;
    std::array<std::uint8_t, size> bytes{};
    std::uint32_t eqn() const { return Bits<std::uint32_t, 0, 23, 0>::get(bytes.data()); }  // EQ number
    EqDoorbell& set_eqn(std::uint32_t v) { Bits<std::uint32_t, 0, 23, 0>::set(bytes.data(), v); return *this; }
    std::uint32_t consumer() const { return Bits<std::uint32_t, 4, 31, 0>::get(bytes.data()); }  // Entries consumed so far
    EqDoorbell& set_consumer(std::uint32_t v) { Bits<std::uint32_t, 4, 31, 0>::set(bytes.data(), v); return *this; }
};

// Announces the WQEs of a shared receive queue.
struct SrqDoorbell {
    static constexpr std::size_t size = 8;
    static constexpr std::uint32_t offset = 0x20;
    std::array<std::uint8_t, size> bytes{};
    std::uint32_t srqn() const { return Bits<std::uint32_t, 0, 23, 0>::get(bytes.data()); }  // SRQ number
    SrqDoorbell& set_srqn(std::uint32_t v) { Bits<std::uint32_t, 0, 23, 0>::set(bytes.data(), v); return *this; }
    std::uint32_t producer() const { return Bits<std::uint32_t, 4, 31, 0>::get(bytes.data()); }  // WQEs posted so far
    SrqDoorbell& set_producer(std::uint32_t v) { Bits<std::uint32_t, 4, 31, 0>::set(bytes.data(), v); return *this; }
};

}  // namespace rnicsim::abi
