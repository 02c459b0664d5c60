// The iw_cm family. An answer goes on with each event and change of state that the call has led to.
#pragma once

#include "verbs_calls.h"

static const char* const id_state_names[] = {"IDLE",        "LISTEN",  "CONN_RECV", "CONN_SENT",
                                             "ESTABLISHED", "CLOSING", "DESTROYING"};
static const char* const event_names[] = {"0",           "CONNECT_REQUEST", "CONNECT_REPLY",
                                          "ESTABLISHED", "DISCONNECT",      "CLOSE"};

static struct named_id {
    struct iw_cm_id* id;  // with a reference of its own, so that it can be asked when it is destroyed
    int state;            // as last reported
    int result;           // of its handler
    volatile bool blocks;
    char children[names];  // a listener's names for the ids of its next requests
    char events[256];      // not yet reported
} ids[names];

static void name_id(struct named_id* name, struct iw_cm_id* id) {
    if (name->id) name->id->rem_ref(name->id);
    memset(name, 0, sizeof *name);
    name->id = id;
    id->context = name;
    id->add_ref(id);
}

// 1, 2, 3 and so on.
static const u8* private_data(void) {
    static u8 bytes[512];
    for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = (u8)(i + 1);
    return bytes;
}

static int note_event(struct iw_cm_id* id, struct iw_cm_event* event) {
    struct named_id* owner = pointer_to(struct named_id, id->context);
    // A request that is refused here gets no name: Linux would wait for ever for the name's reference.
    if (event->event == IW_CM_EVENT_CONNECT_REQUEST && owner->result == 0) {
        char* children = owner->children;
        name_id(&ids[(unsigned)(children[0] - 'a') % names], id);
        memmove(children, children + 1, names - 1);
    }
    struct named_id* name = pointer_to(struct named_id, id->context);
    const size_t length = event->private_data_len;
    append(name->events, " %s %s", event_names[event->event], result_text(event->status));
    if (event->event != IW_CM_EVENT_CLOSE && event->status == 0)
        append(name->events, " ird %u ord %u", event->ird, event->ord);
    if (length != 0) {
        append(name->events, " data %zu%s", length,
               memcmp(event->private_data, private_data(), length) ? " wrong" : "");
    }
    append(name->events, ",");
    while (owner->blocks) side_settle();
    return owner->result;
}

static void say_changes(void) {
    side_settle();
    for (unsigned i = 0; i < names; ++i) {
        struct named_id* name = &ids[i];
        if (!name->id || (!name->events[0] && name->state == side_state(name->id))) continue;
        name->state = side_state(name->id);
        say("; %c%s %s", 'a' + i, name->events, id_state_names[name->state]);
        name->events[0] = '\0';
    }
}

static void say_outcome(int result) {
    say_result(result);
    say_changes();
}

static struct iw_cm_id* id_in(int index) { return ids[letter(index)].id; }

// IPv4 is written as a mapped address.
static void set_address(struct sockaddr_storage* address, union ib_gid ip, int port) {
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    memcpy(&v4.sin_addr, &ip.raw[12], sizeof v4.sin_addr);
    memcpy(&v6.sin6_addr, ip.raw, sizeof v6.sin6_addr);
    if (ip.raw[10] == 0xff) {
        memcpy(address, &v4, sizeof v4);
    } else {
        memcpy(address, &v6, sizeof v6);
    }
}

// QP IRD ORD DATA_LENGTH, from that word on. A QP that does not exist has an unused number.
static struct iw_cm_conn_param parameters_in(int index) {
    const struct ib_qp* qp = qps[letter(index)];
    struct iw_cm_conn_param param = {.private_data = private_data()};
    param.qpn = qp ? qp->qp_num : 9999;
    param.ird = number(index + 1);
    param.ord = number(index + 2);
    param.private_data_len = number(index + 3);
    return param;
}

// NAME
static void call_create_id(void) {
    struct iw_cm_id* id = iw_create_cm_id(device, note_event, nullptr);
    name_id(&ids[letter(1)], id);
    say("%s", id_state_names[side_state(id)]);
}

// NAME
static void call_destroy_id(void) {
    iw_destroy_cm_id(id_in(1));
    say("done");
    say_changes();
}

// NAME ADDRESS PORT BACKLOG CHILDREN
static void call_listen(void) {
    append(ids[letter(1)].children, "%s", words[5]);
    set_address(&id_in(1)->local_addr, gid_in(2), number(3));
    say_outcome(iw_cm_listen(id_in(1), number(4)));
}

// NAME SOURCE DESTINATION PORT QP IRD ORD DATA_LENGTH
static void call_connect(void) {
    struct iw_cm_conn_param param = parameters_in(5);
    set_address(&id_in(1)->local_addr, gid_in(2), 0);
    set_address(&id_in(1)->remote_addr, gid_in(3), number(4));
    say_outcome(iw_cm_connect(id_in(1), &param));
}

// NAME QP IRD ORD DATA_LENGTH
static void call_accept(void) {
    struct iw_cm_conn_param param = parameters_in(2);
    say_outcome(iw_cm_accept(id_in(1), &param));
}

// NAME DATA_LENGTH
static void call_reject(void) { say_outcome(iw_cm_reject(id_in(1), private_data(), number(2))); }

// NAME ABRUPT
static void call_disconnect(void) { say_outcome(iw_cm_disconnect(id_in(1), number(2))); }

// NAME. For each QP state, and for one beyond the last: the result, and all that was written.
static void call_init_qp_attr(void) {
    say("in %s:", id_state_names[side_state(id_in(1))]);
    for (int state = 0; state <= qp_states; ++state) {
        struct ib_qp_attr before, attr;
        int mask = -1;
        memset(&before, 0x5a, sizeof before);
        before.qp_state = (enum ib_qp_state)state;
        memcpy(&attr, &before, sizeof attr);
        const int result = iw_cm_init_qp_attr(id_in(1), &attr, &mask);
        say("%s %s %s", state ? "," : "", state < qp_states ? qp_state_names[state] : "7",
            result_text(result));
        if (mask != -1) say(" mask 0x%x", mask);
        if (attr.qp_access_flags != before.qp_access_flags) say(" access 0x%x", attr.qp_access_flags);
        attr.qp_access_flags = before.qp_access_flags;
        if (memcmp((const void*)&attr, (const void*)&before, sizeof attr) != 0) say(" and more");
    }
    say_changes();
}

// NAME QP. ib_modify_qp to INIT, RTR and RTS, with what iw_cm_init_qp_attr gives.
static void call_bring_up(void) {
    for (int state = IB_QPS_INIT; state <= IB_QPS_RTS; ++state) {
        struct ib_qp_attr attr = {.qp_state = (enum ib_qp_state)state};
        int mask = 0;
        const int error = iw_cm_init_qp_attr(id_in(1), &attr, &mask);
        say("%s%s", state == IB_QPS_INIT ? "" : " ",
            result_text(error ? error : ib_modify_qp(qps[letter(2)], &attr, mask)));
    }
}

// REASON
static void call_reject_message(void) { say("%s", iwcm_reject_msg(number(1))); }

// NAME blocks|fails|succeeds. While one blocks, all later events wait.
static void call_handler(void) {
    ids[letter(1)].result = word_is(2, "fails") ? -EPERM : 0;
    ids[letter(1)].blocks = word_is(2, "blocks");
    side_settle();
    say("done");
    say_changes();
}
