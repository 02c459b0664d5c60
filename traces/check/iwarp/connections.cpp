#include "traces/check/iwarp/connections.h"

#include <bit>

#include "model/wire/tcp.h"
#include "traces/check/iwarp/tcp_stream.h"

namespace rnicsim::check {
namespace {

using wire::TcpHeader;

constexpr std::size_t most_other_connections = 4096;
// A longer segment was merged by the receiving host, which need not mend its checksum.
constexpr std::uint32_t longest_segment_on_a_wire = 9216;

}  // namespace

struct TcpConnections::State {
    State(Context& context, const FlowKey& path)
        : session{context,
                  {"iWARP",
                   context.frame,
                   {{{path.source, {}, static_cast<std::uint16_t>(path.id >> 16)},
                     {path.destination, {}, static_cast<std::uint16_t>(path.id)}}}}},
          first_seen(context.now()) {}

    std::size_t side_of(const FlowKey& path) const {
        const Endpoint& first = session.summary.ends[0];
        return first.port == path.id >> 16 && wire::same(first.address, path.source) ? 0 : 1;
    }
    // Whether the segment can be followed.
    bool check_sums(const Datagram& datagram, std::size_t side);
    void follow(const Datagram& datagram, std::size_t side);

    Session session;
    Rdmap rdmap{session};
    std::array<TcpStream, 2> streams{{{session, rdmap, 0}, {session, rdmap, 1}}};
    std::uint64_t first_seen;
    std::uint64_t offloaded = 0;  // checksums, which count only on iWARP
};

bool TcpConnections::State::check_sums(const Datagram& datagram, std::size_t side) {
    Context& context = session.context;
    const auto fail = [&](Rule rule, const char* subject, std::string actual, std::string expected) {
        session.report(
            session.violation(side, context.frame, rule, subject, std::move(actual), std::move(expected)));
        return false;
    };
    const auto judge = [&](const Checksum& sum, Rule rule, const char* subject) {
        if (sum.state == Checksum::State::offloaded) ++offloaded;
        if (sum.state != Checksum::State::bad) return true;
        return fail(rule, subject, hex(sum.actual), hex(sum.expected)) || context.ignores(rule);
    };
    judge(ip_checksum(datagram), Rule::ip_checksum, "the IPv4 header checksum");
    if (datagram.length > datagram.room) {
        return fail(Rule::length, "the network header's payload length", std::to_string(datagram.length),
                    "at most " + std::to_string(datagram.room));
    }
    if (datagram.payload.size() < datagram.length) ++context.totals.cut_off_frames;
    Checksum sum = transport_checksum(datagram, 16);
    if (sum.state == Checksum::State::bad && datagram.length > longest_segment_on_a_wire)
        sum.state = Checksum::State::offloaded;
    if (!judge(sum, Rule::tcp_checksum, "the TCP checksum")) return false;
    const std::uint32_t size = (datagram.payload[12] >> 4) * 4U;
    return (size >= wire::tcp_header_bytes && size <= datagram.length) ||
           fail(Rule::length, "the TCP header's length", std::to_string(size),
                "20 to " + std::to_string(std::min(datagram.length, 60U)));
}

void TcpConnections::State::follow(const Datagram& datagram, std::size_t side) {
    const Bytes segment = datagram.payload;
    const std::uint8_t flags = segment[13];
    const std::uint32_t size = (segment[12] >> 4) * 4U;
    Connection& summary = session.summary;
    if ((flags & TcpHeader::rst) == 0) {
        if ((flags & TcpHeader::ack) != 0) streams[1 - side].acknowledge(big_endian(segment, 8, 4));
        streams[side].segment(big_endian(segment, 4, 4) + ((flags & TcpHeader::syn) != 0 ? 1 : 0),
                              segment.subspan(std::min<std::size_t>(size, segment.size())),
                              datagram.length - size, (flags & TcpHeader::fin) != 0);
        streams[0].mpa.check_against(streams[1].mpa);
        streams[1].mpa.check_against(streams[0].mpa);
    }
    if ((flags & (TcpHeader::fin | TcpHeader::rst)) != 0 && summary.state != "rejected")
        summary.state = "closed";
}

TcpConnections::TcpConnections(Context& context) : context_(context) {}

TcpConnections::~TcpConnections() = default;

TcpConnections::Entry& TcpConnections::entry_of(const FlowKey& key, const FlowKey& path) {
    if (const auto found = iwarp_.find(key); found != iwarp_.end()) return found->second;
    Entry& entry = others_[key];
    if (!entry.state) entry.state = std::make_unique<State>(context_, path);
    return entry;
}

void TcpConnections::take(const Datagram& datagram) {
    if (datagram.payload.size() < wire::tcp_header_bytes) {
        if (datagram.length < wire::tcp_header_bytes) return;
        ++context_.totals.cut_off_frames;
        return context_.miss_headers();
    }
    const FlowKey path{datagram.source, datagram.destination, big_endian(datagram.payload, 0, 4)};
    const FlowKey key = std::min(path, path.reversed(std::rotl(path.id, 16)));
    Entry* entry = &entry_of(key, path);
    bool known = entry->state->session.recognised;
    if (!entry->state->check_sums(datagram, entry->state->side_of(path))) {
        if (known || entry->state->streams[0].mpa.opening()) context_.last_unreadable = context_.now();
    } else {
        while ((datagram.payload[13] & TcpHeader::syn) != 0 &&
               !entry->state->streams[entry->state->side_of(path)].syn(big_endian(datagram.payload, 4, 4))) {
            end(std::exchange(known, false) ? iwarp_ : others_, key);
            entry = &entry_of(key, path);
        }
        entry->state->follow(datagram, entry->state->side_of(path));
    }
    State& state = *entry->state;
    entry->last_seen = context_.now();
    ++state.session.summary.sent[state.side_of(path)].packets;
    if (state.session.recognised && !known) iwarp_.insert(others_.extract(key));

    for (const FlowKey& idle :
         surplus(others_, std::max(most_other_connections, context_.options.most_flows / 8)))
        end(others_, idle);
    for (const FlowKey& idle : surplus(iwarp_, context_.options.most_flows / 2)) {
        ++context_.totals.forgotten_connections;
        end(iwarp_, idle);
    }
}

void TcpConnections::end(Table& table, const FlowKey& key) {
    State& state = *table.at(key).state;
    for (TcpStream& stream : state.streams) stream.finish();
    if (state.session.recognised) {
        const Connection& summary = state.session.summary;
        context_.totals.iwarp_frames += summary.sent[0].packets + summary.sent[1].packets;

        context_.totals.offloaded_checksums += state.offloaded;
        context_.end(summary);
    }
    table.erase(key);
}

void TcpConnections::finish() {
    for (Table* table : {&iwarp_, &others_}) {
        const auto age = [](const Entry& entry) { return entry.state->first_seen; };
        for (const FlowKey& key : oldest(*table, table->size(), age)) end(*table, key);
    }
}

}  // namespace rnicsim::check
