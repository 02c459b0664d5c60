// The verbs that hold GIDs, and the QPs that iw_cm connects.
#pragma once

#include "answer.h"

enum { qp_states = 7 };
static const char* const qp_state_names[qp_states] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};

static struct ib_pd* pd;
static struct ib_cq* cq;
static struct ib_qp* qps[names];
static struct ib_ah* ahs[names];

static void begin_verbs_calls(void) {
    const struct ib_cq_init_attr attr = {.cqe = 16};
    pd = ib_alloc_pd(device, 0);
    cq = ib_create_cq(device, nullptr, nullptr, nullptr, &attr);
    memset(qps, 0, sizeof qps);
}

static struct rdma_ah_attr path_to(union ib_gid destination, int index) {
    struct rdma_ah_attr path = {.port_num = 1, .type = RDMA_AH_ATTR_TYPE_ROCE};
    rdma_ah_set_grh(&path, &destination, 0, index, 64, 0);
    return path;
}

// NAME INDEX DESTINATION
static void call_create_ah(void) {
    struct rdma_ah_attr path = path_to(gid_in(3), number(2));
    ahs[letter(1)] = rdma_create_ah(pd, &path, RDMA_CREATE_AH_SLEEPABLE);
    say_result(PTR_ERR_OR_ZERO(ahs[letter(1)]));
}

// NAME
static void call_destroy_ah(void) {
    rdma_destroy_ah(ahs[letter(1)], RDMA_DESTROY_AH_SLEEPABLE);
    side_settle();
    say("done");
}

// NAME
static void call_create_qp(void) {
    struct ib_qp_init_attr attr = {.send_cq = cq, .recv_cq = cq, .cap = {4, 4, 1, 1}, .qp_type = IB_QPT_RC};
    qps[letter(1)] = ib_create_qp(pd, &attr);
    say_result(PTR_ERR_OR_ZERO(qps[letter(1)]));
}

// NAME STATE
static void call_modify_qp(void) {
    struct ib_qp_attr attr = {.port_num = 1};
    for (int state = 0; state < qp_states; ++state) {
        if (word_is(2, qp_state_names[state])) attr.qp_state = (enum ib_qp_state)state;
    }
    const int more = attr.qp_state == IB_QPS_INIT ? IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS : 0;
    say_result(ib_modify_qp(qps[letter(1)], &attr, IB_QP_STATE | more));
    side_settle();
}

// NAME INDEX DESTINATION. From INIT to RTR.
static void call_set_path(void) {
    struct ib_qp_attr attr = {.qp_state = IB_QPS_RTR, .path_mtu = IB_MTU_1024, .dest_qp_num = 100};
    attr.ah_attr = path_to(gid_in(3), number(2));
    say_result(ib_modify_qp(qps[letter(1)], &attr,
                            IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
                                IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER));
    side_settle();
}

// NAME
static void call_query_qp(void) {
    struct ib_qp_attr attr = {};
    struct ib_qp_init_attr init = {};
    say_result(ib_query_qp(qps[letter(1)], &attr, IB_QP_STATE, &init));
    say(" %s", qp_state_names[attr.qp_state]);
}

// NAME
static void call_destroy_qp(void) {
    say_result(ib_destroy_qp(qps[letter(1)]));
    qps[letter(1)] = nullptr;
    side_settle();
}
