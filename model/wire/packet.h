// An Ethernet frame without its FCS: pooled, shared by reference, and decoded once.
#pragma once

#include <array>
#include <bit>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <new>
#include <span>
#include <vector>

#include "model/wire/headers.h"

namespace rnicsim::wire {

class PacketPool;
enum class DecodeError;

// The frame is header bytes, a payload and trailer bytes. The payload may be a hole: a length with no
// bytes behind it. Once it has been sent a packet is read-only, since others may hold it.
class Packet {
public:
    // Meaningful when `decoded`.
    Headers headers;
    // True once `headers` and the payload's bounds describe the frame.
    bool decoded = false;
    // Stands for a wrong ICRC where a hole leaves nothing to compute it over.
    bool damaged = false;
    // Set by the sending NIC on packets that carry a request or read data, for statistics and faults.
    bool data = false;

    Packet(const Packet&) = delete;
    Packet& operator=(const Packet&) = delete;

    // The frame's length, the hole included.
    std::uint32_t length() const {
        return layout_.end - layout_.begin + (layout_.hole ? payload_length() : 0);
    }
    std::uint32_t payload_length() const { return layout_.payload_length; }
    // Whether more than one holds it. A sole holder may change even a packet that has been sent.
    bool shared() const { return references_ > 1; }
    bool has_hole() const { return layout_.hole; }
    // Null for a hole.
    std::uint8_t* payload() { return has_hole() ? nullptr : storage() + layout_.payload; }
    const std::uint8_t* payload() const { return has_hole() ? nullptr : storage() + layout_.payload; }
    // The stored bytes, contiguous: the whole frame unless there is a hole.
    std::span<std::uint8_t> bytes() {
        if (unwritten()) write_headers();
        return {storage() + layout_.begin, storage() + layout_.end};
    }
    std::span<const std::uint8_t> bytes() const { return const_cast<Packet*>(this)->bytes(); }
    // Around a hole there is no ICRC to compute, so encode() leaves the bytes until someone asks for them.
    // Until then `headers` alone says what they are.
    bool unwritten() const { return layout_.unwritten; }

    // Takes that many bytes in front of and behind bytes() into it, for headers other than RoCE's.
    void extend(std::uint32_t front, std::uint32_t back = 0) {
        layout_.begin -= front;
        layout_.end += back;
    }

    // Places in bytes(), when `decoded`.
    std::uint32_t payload_offset() const { return layout_.payload - layout_.begin; }
    std::uint32_t icrc_offset() const { return layout_.icrc - layout_.begin; }

private:
    friend class PacketPool;
    friend void intrusive_ptr_add_ref(Packet* packet) { ++packet->references_; }
    friend void intrusive_ptr_release(Packet* packet);
    friend void encode(Packet& packet);
    friend DecodeError decode(Packet& packet);

    // Around the payload, for the longest headers and for padding and ICRC.
    static constexpr std::uint32_t headroom = 128;
    static constexpr std::uint32_t tailroom = 8;

    // Offsets into the storage, which follows the object in the same allocation.
    struct Layout {
        std::uint32_t begin = headroom;
        std::uint32_t payload = headroom;
        std::uint32_t icrc = headroom;
        std::uint32_t end = headroom;
        std::uint32_t payload_length = 0;
        bool hole = false;
        bool unwritten = false;
    };

    // Packets of one capacity that nobody holds, the most recently used first.
    struct FreeList {
        Packet* first = nullptr;
    };

    explicit Packet(FreeList& home) : home_(&home) {}

    void write_headers();

    std::uint8_t* storage() { return reinterpret_cast<std::uint8_t*>(this) + sizeof(Packet); }
    const std::uint8_t* storage() const {
        return reinterpret_cast<const std::uint8_t*>(this) + sizeof(Packet);
    }

    std::uint32_t references_ = 0;
    Layout layout_;
    FreeList* home_;
    Packet* next_free_ = nullptr;
};

inline void intrusive_ptr_release(Packet* packet) {
    if (--packet->references_ != 0) return;
    packet->next_free_ = packet->home_->first;
    packet->home_->first = packet;
}

// Starts to fetch all but its bytes into the processor's cache.
inline void prefetch(const Packet* packet) {
    constexpr std::size_t line_bytes = 64;
    for (std::size_t offset = 0; offset < sizeof(Packet) + line_bytes; offset += line_bytes)
        __builtin_prefetch(reinterpret_cast<const char*>(packet) + offset);
}

using PacketPtr = boost::intrusive_ptr<Packet>;

// Must outlive its packets.
class PacketPool {
public:
    PacketPool() = default;
    ~PacketPool();
    PacketPool(const PacketPool&) = delete;
    PacketPool& operator=(const PacketPool&) = delete;

    // Room for a payload, to be filled before or after encode() puts the headers around it.
    // `headers` is as default-constructed.
    PacketPtr with_payload(std::uint32_t length) {
        Packet* packet = take(length);
        packet->layout_.payload_length = length;
        packet->layout_.end += length;
        return packet;
    }

    // A hole of no bytes is no hole.
    PacketPtr with_hole(std::uint32_t length) {
        Packet* packet = take(0);
        packet->layout_.payload_length = length;
        packet->layout_.hole = length != 0;
        return packet;
    }

    // A frame from outside, not yet decoded.
    PacketPtr from_bytes(std::span<const std::uint8_t> frame);
    PacketPtr clone(const Packet& packet);

    // How many packets it has ever had to allocate.
    std::size_t allocated() const { return blocks_.size(); }

private:
    static constexpr std::uint32_t least_capacity = 64;

    // Capacities are powers of two, as path MTUs are.
    Packet* take(std::uint32_t capacity) {
        const std::uint32_t order =
            std::bit_width(capacity > least_capacity ? capacity - 1 : least_capacity - 1);
        Packet::FreeList& list = free_[order];
        void* block = list.first;
        if (block != nullptr) {
            list.first = list.first->next_free_;
        } else {
            block = allocate(order);
        }
        return new (block) Packet(list);
    }

    void* allocate(std::uint32_t order);

    std::array<Packet::FreeList, 33> free_{};
    std::vector<void*> blocks_;
};

}  // namespace rnicsim::wire
