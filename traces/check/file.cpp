#include "traces/check/file.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <new>

namespace rnicsim::check {
namespace {

class Inflater {
public:
    explicit Inflater(File file) : file_(std::move(file)) {
        isal_inflate_init(&state_);
        state_.crc_flag = ISAL_GZIP;
    }

    ssize_t read(char* into, std::size_t size) {
        const auto room = static_cast<std::uint32_t>(std::min(size, input_.size()));
        state_.next_out = reinterpret_cast<std::uint8_t*>(into);
        state_.avail_out = room;
        for (bool more = true; more && state_.avail_out == room;) {
            more = refill();
            if (std::ferror(file_.get()) != 0) return -1;
            if (state_.block_state == ISAL_BLOCK_FINISH) {
                if (!more) break;
                // Files that were joined have several members.
                isal_inflate_reset(&state_);
                state_.crc_flag = ISAL_GZIP;
            }
            if (isal_inflate(&state_) != ISAL_DECOMP_OK) {
                errno = EBADMSG;
                return -1;
            }
        }
        return room - state_.avail_out;
    }

private:
    bool refill() {
        if (state_.avail_in != 0) return true;
        state_.next_in = input_.data();
        state_.avail_in =
            static_cast<std::uint32_t>(std::fread(input_.data(), 1, input_.size(), file_.get()));
        return state_.avail_in != 0;
    }

    File file_;
    inflate_state state_{};
    std::array<std::uint8_t, 65536> input_{};
};

}  // namespace

File gunzip(File file) {
    auto inflater = std::make_unique<Inflater>(std::move(file));
    const cookie_io_functions_t functions{
        .read = [](void* self, char* into,
                   std::size_t size) { return static_cast<Inflater*>(self)->read(into, size); },
        .close =
            [](void* self) {
                delete static_cast<Inflater*>(self);
                return 0;
            }};
    File plain(fopencookie(inflater.get(), "r", functions));
    if (!plain) throw std::bad_alloc();
    static_cast<void>(inflater.release());
    return plain;
}

}  // namespace rnicsim::check
