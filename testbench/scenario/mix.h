// What a workload of kind random may draw, and how often.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "model/sim/random.h"
#include "testbench/scenario/scenario.h"

namespace rnicsim::scenario {

// One key under `weights`.
struct WeightGroup {
    struct Entry {
        std::string_view name;
        std::uint32_t weight = 0;
    };

    std::string_view key;
    std::string_view help;
    std::vector<Entry> entries;
};

// The entries are in the order of the enumeration.
template <class Value>
struct Weights : WeightGroup {
    static constexpr bool any(Value /*value*/) { return true; }

    std::string_view name(Value value) const { return entries[static_cast<std::size_t>(value)].name; }
    bool has(Value value) const { return entries[static_cast<std::size_t>(value)].weight != 0; }
    void only(Value value) {
        for (Entry& entry : entries) entry.weight = entry.name == name(value) ? 1 : 0;
    }

    template <class Filter = bool (*)(Value)>
    std::vector<Value> possible(Filter fits = any) const {
        std::vector<Value> values;
        for (std::size_t i = 0; i < entries.size(); ++i) {
            if (entries[i].weight != 0 && fits(static_cast<Value>(i)))
                values.push_back(static_cast<Value>(i));
        }
        return values;
    }

    // Gives the first value of the enumeration if none is possible.
    template <class Filter = bool (*)(Value)>
    Value draw(sim::Random& random, Filter fits = any) const {
        std::uint64_t sum = 0;
        Value drawn{};
        for (const Value value : possible(fits)) {
            const std::uint32_t weight = entries[static_cast<std::size_t>(value)].weight;
            sum += weight;
            if (random.below(sum) < weight) drawn = value;
        }
        return drawn;
    }
};

struct Mix {
    enum class Op {
        send,
        send_imm,
        write,
        write_imm,
        read,
        fetch_add,
        compare_swap,
        atomic_write,
        flush,
        bind
    };
    enum class Size { zero, tiny, small, boundary, large };
    enum class Alignment { byte, word, line, page, straddle };
    enum class State { none, drain, error, reset };
    enum class Address { none, add, fresh };
    enum class Ece { none, selective_repeat, multipath, delay_cc };
    enum class Error {
        none,
        local_key,
        remote_key,
        remote_range,
        remote_rights,
        misaligned_atomic,
        receive_key,
        short_receive,
        no_receive,
        dead_peer,
        lost_address
    };

    // With the default weights.
    Mix();
    std::vector<WeightGroup*> groups() {
        return {&op, &size, &alignment, &qp_type, &state, &address, &ece, &error};
    }

    // What a type of QP can do here. Weights for anything else are passed over.
    bool allows(QpType type, Op value) const;
    bool allows(QpType type, State value) const;
    bool allows(QpType type, Error value, Op victim) const;
    // These two heed the weights of the operations too.
    bool allows(QpType type) const;
    bool allows(QpType type, Error value) const;

    Weights<Op> op;
    Weights<Size> size;
    Weights<Alignment> alignment;
    Weights<QpType> qp_type;
    Weights<State> state;
    Weights<Address> address;
    Weights<Ece> ece;
    Weights<Error> error;

    bool iwarp = false;
    bool can_read = true;
    bool times_out = true;
    bool draws_mtu = true;
    bool lossy = false;  // the network may drop, repeat or reorder frames
};

template <class Value>
constexpr bool among(Value value, std::initializer_list<Value> values) {
    for (const Value each : values) {
        if (each == value) return true;
    }
    return false;
}

}  // namespace rnicsim::scenario
