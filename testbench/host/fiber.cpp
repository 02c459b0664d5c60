#include "testbench/host/fiber.h"

#include <cxxabi.h>
#include <sys/mman.h>

// boost::context::fiber switches stacks in its constructor and destructor, where the sanitizer cannot be
// told. The layer below it leaves every switch to us.
#include <boost/context/detail/fcontext.hpp>
#include <new>
#include <utility>

#include "testbench/host/sanitizer.h"

namespace rnicsim::host {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t stack_size = std::size_t{1} << 20;
constexpr std::size_t guard_size = std::size_t{64} << 10;

char* map_stack() {
    void* base = mmap(nullptr, guard_size + stack_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (base == MAP_FAILED) throw std::bad_alloc();
    if (mprotect(base, guard_size, PROT_NONE) != 0) {
        munmap(base, guard_size + stack_size);
        throw std::bad_alloc();
    }
    return static_cast<char*>(base) + guard_size;
}

}  // namespace

struct Fiber::Start {
    static void run(context::transfer_t from) {
        auto& fiber = *static_cast<Fiber*>(from.data);
        fiber.arrive(from.fctx);
        fiber.body_();
    }
};

Fiber::Fiber(sim::Callback<> body)
    : body_(body),
      stack_(map_stack()),
      context_(context::make_fcontext(stack_ + stack_size, stack_size, &Start::run)),
      current_(*reinterpret_cast<Exceptions*>(abi::__cxa_get_globals())) {}

Fiber::~Fiber() {
    // The sanitizer frees its shadow of a stack only on a switch that is declared to be the last.
    leaving_ = true;
    if (fake_stack_ != nullptr) resume();
    sanitizer::allow(stack_, stack_size);
    munmap(stack_ - guard_size, guard_size + stack_size);
}

void Fiber::resume() {
    std::swap(current_, exceptions_);
    void* fake_stack = nullptr;
    sanitizer::start_switch(&fake_stack, stack_, stack_size);
    context_ = context::jump_fcontext(context_, this).fctx;
    sanitizer::finish_switch(fake_stack, nullptr, nullptr);
    std::swap(current_, exceptions_);
}

void Fiber::suspend() {
    do {
        sanitizer::start_switch(leaving_ ? nullptr : &fake_stack_, caller_stack_, caller_stack_size_);
        arrive(context::jump_fcontext(caller_, nullptr).fctx);
    } while (leaving_);
}

void Fiber::arrive(void* caller) {
    sanitizer::finish_switch(fake_stack_, &caller_stack_, &caller_stack_size_);
    caller_ = caller;
}

}  // namespace rnicsim::host
