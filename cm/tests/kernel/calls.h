// Carries out one line of a table of calls. It is compiled as C in Linux and as C++ against our driver, each
// of which first defines the side_ functions.
#pragma once

#include "answer.h"
#include "gid_calls.h"
#include "iw_calls.h"
#include "verbs_calls.h"

// The side has made the change.
static void call_ip(void) {
    side_settle();
    say("GID_CHANGE: %d on port 1, %d on port 2", gid_changes[1], gid_changes[2]);
    memset(gid_changes, 0, sizeof gid_changes);
}

static const struct {
    const char* name;
    int arguments;
    void (*run)(void);
} known_calls[] = {
    {"rdma_get_gid_attr", 3, call_get_gid},
    {"rdma_query_gid", 2, call_query_gid},
    {"rdma_find_gid", 3, call_find_gid},
    {"rdma_find_gid_by_port", 4, call_find_by_port},
    {"rdma_find_gid_by_filter", 3, call_find_by_filter},
    {"rdma_query_gid_table", 1, call_query_table},
    {"rdma_hold_gid_attr", 1, call_hold_gid},
    {"rdma_put_gid_attr", 1, call_put_gid},
    {"read", 1, call_read_gid},
    {"ib_cache_gid_type_str", 1, call_type_name},
    {"rdma_create_ah", 3, call_create_ah},
    {"rdma_destroy_ah", 1, call_destroy_ah},
    {"ib_create_qp", 1, call_create_qp},
    {"ib_modify_qp", 2, call_modify_qp},
    {"set_path", 3, call_set_path},
    {"ib_query_qp", 1, call_query_qp},
    {"ib_destroy_qp", 1, call_destroy_qp},
    {"iw_create_cm_id", 1, call_create_id},
    {"iw_destroy_cm_id", 1, call_destroy_id},
    {"iw_cm_listen", 5, call_listen},
    {"iw_cm_connect", 8, call_connect},
    {"iw_cm_accept", 5, call_accept},
    {"iw_cm_reject", 2, call_reject},
    {"iw_cm_disconnect", 2, call_disconnect},
    {"iw_cm_init_qp_attr", 1, call_init_qp_attr},
    {"bring_up", 2, call_bring_up},
    {"iwcm_reject_msg", 1, call_reject_message},
    {"handler", 2, call_handler},
};

static void begin_calls(struct ib_device* of) {
    device = of;
    begin_gid_calls();
    begin_verbs_calls();
    memset(ids, 0, sizeof ids);
}

// Null for an unknown call, or a wrong number of arguments. It cuts the line into words.
static const char* answer_to(char* line) {
    int count = 0;
    for (char* word; count < max_words && (word = strsep(&line, " \n"));) {
        if (*word) words[count++] = word;
    }
    answer[0] = '\0';
    if (count > 0 && word_is(0, "ip")) {
        call_ip();
        return answer;
    }
    // NOLINTNEXTLINE(modernize-loop-convert): this is C too
    for (size_t i = 0; count > 0 && i < sizeof known_calls / sizeof known_calls[0]; ++i) {
        if (!word_is(0, known_calls[i].name) || count != 1 + known_calls[i].arguments) continue;
        known_calls[i].run();
        return answer;
    }
    return nullptr;
}
