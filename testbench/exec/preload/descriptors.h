// Calls on descriptors that must not block in the kernel.
#pragma once

#include <sys/socket.h>

namespace rnicsim::preload {

// Parks until a call that needs these poll events would not block. False, with errno, if it is to fail.
// `flags` are those of recv().
bool await_ready(int fd, short events, const char* what, int flags = 0);
// As sendmsg(), with no address translated.
ssize_t send_message(int fd, const msghdr& message, int flags);

}  // namespace rnicsim::preload
