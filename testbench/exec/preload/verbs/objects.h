// What the library keeps behind the structures that a program sees, and its way of asking the simulator.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <memory>

#include "testbench/exec/preload/client.h"
#include "testbench/exec/verbs/messages.h"

namespace rnicsim::preload::verbs {

using namespace exec::verbs;

struct Context {
    std::uint32_t number;
    std::uint32_t origin;  // the number of the context that first had its objects
    verbs_context extended;

    static Context& of(ibv_context* context) {
        return *reinterpret_cast<Context*>(reinterpret_cast<char*>(context) -
                                           offsetof(Context, extended.context));
    }
};

inline Subject subject_of(ibv_context* context) { return {Context::of(context).number}; }

template <class Object>
Subject subject_of(const Object* object) {
    return {Context::of(object->context).number, object->handle};
}

// Never matches an object.
inline constexpr Handle foreign_handle = ~Handle{0};

// For an argument that may be null, and must be of this context or of one that shares its objects.
template <class Object>
Handle handle_in(ibv_context* context, const Object* object) {
    if (object == nullptr) return 0;
    return Context::of(context).origin == Context::of(object->context).origin ? object->handle
                                                                              : foreign_handle;
}

// The reply's error is in errno too.
template <class M, class Object>
typename M::Reply ask(Object* subject, const typename M::Arguments& arguments, Extras& extras) {
    const typename M::Reply reply = call(M{subject_of(subject), arguments}, extras);
    if (reply.error != 0) errno = reply.error;
    return reply;
}

template <class M, class Object>
typename M::Reply ask(Object* subject, const typename M::Arguments& arguments = {}) {
    Extras none;
    return ask<M>(subject, arguments, none);
}

// Asks for an event until there is one, waiting on the descriptor as read() would. False with errno set.
template <class M, class Object>
bool take_event(Object* subject, int fd, const char* what, typename M::Result& event) {
    for (;;) {
        const typename M::Reply reply = call(M{subject_of(subject)});
        event = reply.result;
        if (reply.error == 0) return true;
        if (const int error = reply.error == EAGAIN ? await_readable(fd, what) : reply.error) {
            errno = error;
            return false;
        }
    }
}

inline int refuse(int error) { return errno = error; }

inline std::nullptr_t refuse_to_make(int error) {
    errno = error;
    return nullptr;
}

inline std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// A CQ, QP or SRQ counts the events that the program has acknowledged.
template <class Queue>
void acknowledge(Queue* queue, std::uint32_t& count, unsigned events) {
    pthread_mutex_lock(&queue->mutex);
    count += events;
    pthread_cond_signal(&queue->cond);
    pthread_mutex_unlock(&queue->mutex);
}

template <class Queue>
void await_acknowledged(Queue* queue, const std::uint32_t& count, std::uint32_t taken) {
    pthread_mutex_lock(&queue->mutex);
    while (count != taken) pthread_cond_wait(&queue->cond, &queue->mutex);
    pthread_mutex_unlock(&queue->mutex);
}

// For an object without events, which is a `Whole`.
template <class Whole>
int destroy(Whole* object, Kind kind) {
    if (const int error = ask<Destroy>(object, kind).error) return error;
    delete object;
    return 0;
}

struct Xrcd : ibv_xrcd {
    Handle handle;
};

// Each fills in its share of the calls that libibverbs' header makes inline.
void add_query_operations(verbs_context& operations);
void add_memory_operations(verbs_context& operations);
void add_cq_operations(verbs_context& operations);
void add_srq_operations(verbs_context& operations);
void add_qp_operations(verbs_context& operations);
void add_post_operations(verbs_context& operations);

}  // namespace rnicsim::preload::verbs
