#include "testbench/exec/preload/client.h"

namespace rnicsim::preload {

void* next_symbol(const char* name) { return dlsym(RTLD_NEXT, name); }

}  // namespace rnicsim::preload
