#pragma once

#include <cstdint>
#include <memory>

#include "model/sim/fifo.h"
#include "model/sim/owned.h"

namespace rnicsim::nic {

// Names an object for work under way. It goes stale when the object is destroyed or reset.
struct Ref {
    std::uint32_t index = 0;
    std::uint32_t epoch = 0;

    std::uint64_t tag() const { return std::uint64_t{epoch} << 32 | index; }
    static Ref from_tag(std::uint64_t tag) {
        return {static_cast<std::uint32_t>(tag), static_cast<std::uint32_t>(tag >> 32)};
    }
};

struct Object {
    Ref ref;
    bool live = false;
    std::uint32_t users = 0;  // other objects that refer to it
};

// Objects of one kind. They never move, and numbers are reused late, so that a stale one hits nothing.
template <class T>
class Table {
public:
    explicit Table(std::uint32_t capacity) : capacity_(capacity) {}

    bool full() const { return free_.empty() && objects_.size() == capacity_; }

    // The table must not be full.
    T& create() {
        if (free_.size() < reuse_after && objects_.size() < capacity_) {
            objects_.push_back(std::make_unique<T>());
            objects_.back()->ref.index = static_cast<std::uint32_t>(objects_.size() - 1);
            objects_.back()->live = true;
            return *objects_.back();
        }
        T& object = *objects_[free_.pop()];
        object.live = true;
        return object;
    }

    void destroy(T& object) {
        const Ref next{object.ref.index, object.ref.epoch + 1};
        object = T{};
        object.ref = next;
        free_.push(next.index);
    }

    T* find(std::uint32_t index) const {
        return index < objects_.size() && objects_[index]->live ? objects_[index].get() : nullptr;
    }
    T* find(Ref ref) const {
        T* object = objects_[ref.index].get();
        return object->ref.epoch == ref.epoch ? object : nullptr;
    }

    template <class Visit>
    void for_each(Visit visit) const {
        for (const auto& object : objects_) {
            if (object->live) visit(*object);
        }
    }

    void clear() {
        for_each([this](T& object) { destroy(object); });
    }

private:
    static constexpr std::uint32_t reuse_after = 256;

    std::uint32_t capacity_;
    sim::Owned<T> objects_;
    sim::Fifo<std::uint32_t> free_;
};

}  // namespace rnicsim::nic
