#include "traces/check/capture.h"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "traces/check/file.h"

namespace rnicsim::check {
namespace {

constexpr const char* no_capture = "it is neither a pcap nor a pcapng file, plain or compressed by gzip";

void check_reads(std::FILE* file) {
    if (std::ferror(file) == 0) return;
    throw CaptureError(errno == EBADMSG ? "its compressed data is damaged" : std::strerror(errno));
}

[[noreturn]] void refuse_damage(std::uint64_t frames, std::string_view cause) {
    throw CaptureError(fmt::format("it is damaged after frame {}: {}", frames, cause));
}

// Wraps instead of overflowing, since a file may hold any time.
std::chrono::nanoseconds time_of(std::uint64_t seconds, std::uint64_t nanoseconds) {
    return std::chrono::nanoseconds(static_cast<std::int64_t>(seconds * 1'000'000'000 + nanoseconds));
}

class Pcap : public Capture {
public:
    explicit Pcap(File file) {
        std::array<char, PCAP_ERRBUF_SIZE> error{};
        pcap_.reset(
            pcap_fopen_offline_with_tstamp_precision(file.get(), PCAP_TSTAMP_PRECISION_NANO, error.data()));
        if (!pcap_) {
            check_reads(file.get());
            throw CaptureError(fmt::format("{} ({})", no_capture, error.data()));
        }
        file_ = file.release();
    }

    bool next(Frame& frame) override {
        pcap_pkthdr* header = nullptr;
        const u_char* data = nullptr;
        const int status = pcap_next_ex(pcap_.get(), &header, &data);
        if (status == PCAP_ERROR) {
            check_reads(file_);
            if (std::feof(file_) == 0) refuse_damage(frames_, pcap_geterr(pcap_.get()));
            truncated_ = true;
        }
        if (status != 1) return false;
        frame = {++frames_,
                 {data, header->caplen},
                 header->len,
                 static_cast<std::uint32_t>(pcap_datalink(pcap_.get())),
                 time_of(header->ts.tv_sec, header->ts.tv_usec)};
        return true;
    }

private:
    std::unique_ptr<pcap_t, void (*)(pcap_t*)> pcap_{nullptr, pcap_close};
    std::FILE* file_ = nullptr;  // closed with pcap_
    std::uint64_t frames_ = 0;
};

// libpcap refuses interfaces that differ in link type or snapshot length, as those of merged files do.
class Pcapng : public Capture {
public:
    explicit Pcapng(File file) : file_(std::move(file)) {
        if (!read_block()) throw CaptureError(no_capture);
    }

    bool next(Frame& frame) override {
        while (read_block()) {
            if (type_ == interface_block) add_interface();
            if (type_ == simple_block) return read_simple(frame);
            if (type_ == enhanced_block || type_ == obsolete_block) return read_packet(frame);
            // Wireshark gives these a number too.
            if (type_ == journal_block || (type_ & ~uncopied_flag) == custom_block) ++frames_;
        }
        return false;
    }

private:
    static constexpr std::uint32_t section_block = 0x0a0d0d0a;
    static constexpr std::uint32_t interface_block = 1;
    static constexpr std::uint32_t obsolete_block = 2;
    static constexpr std::uint32_t simple_block = 3;
    static constexpr std::uint32_t enhanced_block = 6;
    static constexpr std::uint32_t journal_block = 9;
    static constexpr std::uint32_t custom_block = 0xbad;
    static constexpr std::uint32_t uncopied_flag = 0x40000000;
    static constexpr std::uint32_t byte_order_magic = 0x1a2b3c4d;
    static constexpr std::uint32_t body = 8;
    static constexpr std::uint32_t least_block = 12;
    static constexpr std::uint32_t largest_block = 16 << 20;
    static constexpr std::size_t most_interfaces = 65536;

    struct Interface {
        std::uint32_t link_type = 0;
        std::uint32_t snapshot = 0;
        std::uint64_t ticks_per_second = 1'000'000;
    };

    std::uint32_t field(std::size_t offset, std::size_t size = 4) const {
        std::uint32_t value = 0;
        for (std::size_t i = 0; i < size; ++i)
            value = value << 8 | block_[offset + (big_endian_ ? i : size - 1 - i)];
        return value;
    }

    bool fill(std::size_t from, std::size_t size) {
        if (block_.size() < size) block_.resize(size);
        const std::size_t got = std::fread(block_.data() + from, 1, size - from, file_.get());
        check_reads(file_.get());
        truncated_ = from + got != size && from + got != 0;
        return from + got == size;
    }

    bool read_block() {
        if (!fill(0, least_block)) return false;
        type_ = field(0);
        if (type_ == section_block) {
            big_endian_ = block_[body] == byte_order_magic >> 24;
            interfaces_.clear();
        }
        const bool section = type_ == section_block && field(body) == byte_order_magic;
        if (!section && size_ == 0) throw CaptureError(no_capture);
        if (!section && type_ == section_block) refuse_damage(frames_, "a section has no byte order");
        size_ = field(4);
        if (size_ < least_block || size_ % 4 != 0 || size_ > largest_block)
            refuse_damage(frames_, fmt::format("a block claims {} bytes", size_));
        if (!fill(least_block, size_)) return false;
        if (field(size_ - 4) != size_) refuse_damage(frames_, "a block's two lengths differ");
        return true;
    }

    void require(std::uint64_t bytes) const {
        if (least_block + bytes > size_) refuse_damage(frames_, "a block is too short for its content");
    }

    void add_interface() {
        require(8);
        if (interfaces_.size() == most_interfaces) refuse_damage(frames_, "it has too many interfaces");
        Interface& interface = interfaces_.emplace_back(Interface{field(body, 2), field(body + 4)});
        constexpr std::uint32_t resolution_option = 9;
        for (std::size_t at = body + 8; at + 8 < size_; at += 4 + (field(at + 2, 2) + 3) / 4 * 4) {
            if (field(at, 2) != resolution_option) continue;
            const std::uint8_t exponent = block_[at + 4];
            interface.ticks_per_second = 1;
            for (int i = 0; i < (exponent & 0x7f) && interface.ticks_per_second >> 60 == 0; ++i)
                interface.ticks_per_second *= (exponent & 0x80) != 0 ? 2 : 10;
        }
    }

    const Interface& interface_of(std::uint32_t id) const {
        if (id >= interfaces_.size()) refuse_damage(frames_, "a frame names an unknown interface");
        return interfaces_[id];
    }

    bool read_simple(Frame& frame) {
        require(4);
        const Interface& interface = interface_of(0);
        std::uint32_t captured = std::min(field(body), size_ - least_block - 4);
        if (interface.snapshot != 0) captured = std::min(captured, interface.snapshot);
        frame = {++frames_, {&block_[body + 4], captured}, field(body), interface.link_type};
        return true;
    }

    bool read_packet(Frame& frame) {
        constexpr std::uint64_t header = 20;
        require(header);
        const Interface& interface = interface_of(field(body, type_ == obsolete_block ? 2 : 4));
        const std::uint32_t captured = field(body + 12);
        require(header + captured);
        const std::uint64_t ticks = std::uint64_t{field(body + 4)} << 32 | field(body + 8);
        const std::uint64_t rate = interface.ticks_per_second;
        const double fraction = static_cast<double>(ticks % rate) * 1e9 / static_cast<double>(rate);
        frame = {++frames_,
                 {&block_[body + header], captured},
                 field(body + 16),
                 interface.link_type,
                 time_of(ticks / rate, static_cast<std::uint64_t>(fraction))};
        return true;
    }

    File file_;
    std::vector<std::uint8_t> block_;
    std::uint32_t type_ = 0;
    std::uint32_t size_ = 0;
    bool big_endian_ = false;
    std::vector<Interface> interfaces_;
    std::uint64_t frames_ = 0;
};

int first_byte(std::FILE* file) {
    const int byte = std::fgetc(file);
    check_reads(file);
    if (byte == EOF) throw CaptureError("it is empty");
    return std::ungetc(byte, file);
}

}  // namespace

std::unique_ptr<Capture> Capture::open(std::FILE* file) {
    constexpr int gzip_start = 0x1f;
    constexpr int pcapng_start = 0x0a;
    File input(file);
    if (first_byte(input.get()) == gzip_start) input = gunzip(std::move(input));
    if (first_byte(input.get()) == pcapng_start) return std::make_unique<Pcapng>(std::move(input));
    return std::make_unique<Pcap>(std::move(input));
}

}  // namespace rnicsim::check
