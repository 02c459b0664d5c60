#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

namespace rnicsim::sim {

// A ring that grows on demand. Unlike std::deque it allocates nothing while unused or in a steady state.
// Growth moves the items, so a push invalidates references.
template <class T>
class Fifo {
public:
    Fifo() = default;
    Fifo(Fifo&& other) noexcept { swap(other); }
    Fifo& operator=(Fifo&& other) noexcept {
        Fifo(std::move(other)).swap(*this);
        return *this;
    }
    ~Fifo() {
        clear();
        deallocate();
    }

    bool empty() const { return head_ == tail_; }
    std::uint32_t size() const { return tail_ - head_; }

    T& operator[](std::uint32_t i) { return items_[(head_ + i) & mask_]; }
    const T& operator[](std::uint32_t i) const { return items_[(head_ + i) & mask_]; }
    T& front() { return (*this)[0]; }
    const T& front() const { return (*this)[0]; }
    T& back() { return items_[(tail_ - 1) & mask_]; }
    const T& back() const { return items_[(tail_ - 1) & mask_]; }

    T& push(T item) { return *new (next_slot()) T(std::move(item)); }
    // Makes the item in its place from its members, which must not refer into the ring.
    template <class... Members>
    T& emplace(Members&&... members) {
        return *new (next_slot()) T{std::forward<Members>(members)...};
    }
    T& extend() { return emplace(); }

    T pop() {
        T& slot = items_[head_++ & mask_];
        T item = std::move(slot);
        std::destroy_at(&slot);
        return item;
    }
    void drop() { std::destroy_at(&items_[head_++ & mask_]); }

    void erase(std::uint32_t i) {
        for (; i > 0; --i) (*this)[i] = std::move((*this)[i - 1]);
        drop();
    }

    void clear() {
        while (!empty()) drop();
    }

private:
    std::uint32_t capacity() const { return mask_ + 1; }

    void* next_slot() {
        if (size() == capacity()) [[unlikely]] {
            grow();
        }
        return &items_[tail_++ & mask_];
    }

    [[gnu::noinline]] void grow() {
        const std::uint32_t count = size();
        const std::uint32_t larger = count == 0 ? 2 : 2 * count;
        T* items = std::allocator<T>().allocate(larger);
        for (std::uint32_t i = 0; i < count; ++i) new (&items[i]) T(pop());
        deallocate();
        items_ = items;
        mask_ = larger - 1;
        head_ = 0;
        tail_ = count;
    }

    void deallocate() {
        if (items_ != nullptr) std::allocator<T>().deallocate(items_, capacity());
    }

    void swap(Fifo& other) {
        std::swap(items_, other.items_);
        std::swap(mask_, other.mask_);
        std::swap(head_, other.head_);
        std::swap(tail_, other.tail_);
    }

    T* items_ = nullptr;  // only those from `head_` to `tail_` exist
    std::uint32_t mask_ = ~std::uint32_t{0};
    std::uint32_t head_ = 0;
    std::uint32_t tail_ = 0;
};

}  // namespace rnicsim::sim
