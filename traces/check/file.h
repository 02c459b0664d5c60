#pragma once

#include <cstdio>
#include <memory>

namespace rnicsim::check {

struct FileCloser {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

// What a gzip file holds. Damaged data fails a read with EBADMSG.
File gunzip(File file);

}  // namespace rnicsim::check
