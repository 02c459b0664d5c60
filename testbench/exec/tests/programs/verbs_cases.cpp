// Uses of libibverbs that no packaged program makes. `verbs_cases CASE` exits with 0 if the case holds.
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

// Its macro mixes two enums.
#undef ibv_reg_mr

#define CHECK(condition) check(condition, #condition, __LINE__)

namespace {

constexpr int ipv4_gid = 3;
constexpr unsigned page = 4096;
constexpr int all_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;

void check(bool holds, const char* text, int line) {
    if (holds) return;
    std::fprintf(stderr, "line %d: %s does not hold; errno is %d\n", line, text, errno);
    std::exit(1);
}

char* map_page(int protection = PROT_READ | PROT_WRITE) {
    return static_cast<char*>(mmap(nullptr, page, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

bool readable(int fd, int milliseconds = 0) {
    pollfd watched{fd, POLLIN, 0};
    return poll(&watched, 1, milliseconds) == 1;
}

ibv_context* open_nic() {
    ibv_device** list = ibv_get_device_list(nullptr);
    CHECK(list[0] != nullptr);
    ibv_context* context = ibv_open_device(list[0]);
    ibv_free_device_list(list);
    CHECK(context != nullptr);
    return context;
}

struct Address {
    std::uint32_t qp_num;
    std::uint32_t rkey;
    char* memory;
};

// An RC QP with a context and a registered page of its own.
struct End {
    End() {
        ibv_qp_init_attr_ex init{.qp_context = this,
                                 .send_cq = cq,
                                 .recv_cq = cq,
                                 .cap = {4, 4, 1, 1, 32},
                                 .qp_type = IBV_QPT_RC,
                                 .sq_sig_all = 1,
                                 .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                                 .pd = pd,
                                 .send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE};
        qp = ibv_create_qp_ex(context, &init);
        CHECK(qp != nullptr && mr != nullptr);
    }

    Address address() const { return {qp->qp_num, mr->rkey, memory}; }

    void connect(const Address& to) {
        peer = to;
        ibv_qp_attr attr{.qp_state = IBV_QPS_INIT,
                         .path_mtu = IBV_MTU_1024,
                         .dest_qp_num = to.qp_num,
                         .qp_access_flags = all_access,
                         .ah_attr = {.grh = {.sgid_index = ipv4_gid}, .is_global = 1, .port_num = 1},
                         .port_num = 1,
                         .timeout = 8,
                         .retry_cnt = 2};
        CHECK(ibv_query_gid(context, 1, ipv4_gid, &attr.ah_attr.grh.dgid) == 0);
        CHECK(ibv_modify_qp(qp, &attr,
                            IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) == 0);
        attr.qp_state = IBV_QPS_RTR;
        CHECK(ibv_modify_qp(qp, &attr,
                            IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) == 0);
        attr.qp_state = IBV_QPS_RTS;
        CHECK(ibv_modify_qp(qp, &attr,
                            IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC) == 0);
    }

    // 8 bytes, to the start of the peer's page.
    int write(const void* from, unsigned flags = 0) const {
        ibv_sge sge{reinterpret_cast<std::uintptr_t>(from), 8, mr->lkey};
        ibv_send_wr wr{.sg_list = &sge,
                       .num_sge = 1,
                       .opcode = IBV_WR_RDMA_WRITE,
                       .send_flags = flags,
                       .wr = {.rdma = {reinterpret_cast<std::uintptr_t>(peer.memory), peer.rkey}}};
        ibv_send_wr* bad = nullptr;
        const int error = ibv_post_send(qp, &wr, &bad);
        CHECK(bad == (error != 0 ? &wr : nullptr));
        return error;
    }

    ibv_wc completion() const {
        ibv_wc wc{};
        int count = 0;
        while (count == 0) count = ibv_poll_cq(cq, 1, &wc);
        CHECK(count == 1 && wc.qp_num == qp->qp_num);
        return wc;
    }

    ibv_context* context = open_nic();
    ibv_pd* pd = ibv_alloc_pd(context);
    ibv_comp_channel* channel = ibv_create_comp_channel(context);
    ibv_cq* cq = ibv_create_cq(context, 16, this, channel, 0);
    char* memory = map_page();
    ibv_mr* mr = ibv_reg_mr(pd, memory, page, all_access);
    ibv_qp* qp = nullptr;
    Address peer{};
};

struct Pair {
    Pair() {
        a.connect(b.address());
        b.connect(a.address());
    }

    End a;
    End b;
};

void expect_event(const End& end, ibv_event_type type) {
    ibv_async_event event{};
    CHECK(ibv_get_async_event(end.context, &event) == 0);
    CHECK(event.event_type == type && event.element.qp == end.qp);
    ibv_ack_async_event(&event);
}

void bad_pointers() {
    Pair pair;
    auto& [a, b] = pair;
    char* fixed = map_page(PROT_READ);
    CHECK(ibv_reg_mr(a.pd, fixed, page, IBV_ACCESS_LOCAL_WRITE) == nullptr && errno == EFAULT);
    CHECK(ibv_reg_mr(a.pd, fixed, page, IBV_ACCESS_REMOTE_READ) != nullptr);
    CHECK(ibv_reg_mr(a.pd, nullptr, page, 0) == nullptr && errno == EFAULT);
    CHECK(a.write(nullptr, IBV_SEND_INLINE) == EFAULT);

    CHECK(munmap(b.memory, page) == 0);
    CHECK(a.write(a.memory) == 0);
    expect_event(b, IBV_EVENT_QP_FATAL);

    Pair next;
    CHECK(munmap(next.a.memory, page) == 0);
    CHECK(next.a.write(next.a.memory) == 0);
    CHECK(next.a.completion().status == IBV_WC_LOC_PROT_ERR);
}

void descriptors() {
    Pair pair;
    auto& [a, b] = pair;
    ibv_cq* cq = nullptr;
    void* owner = nullptr;
    CHECK(fcntl(a.channel->fd, F_SETFL, O_NONBLOCK) == 0);
    CHECK(ibv_req_notify_cq(a.cq, 0) == 0 && !readable(a.channel->fd));
    CHECK(ibv_get_cq_event(a.channel, &cq, &owner) == -1 && errno == EAGAIN);
    CHECK(a.write(a.memory) == 0 && readable(a.channel->fd, -1));
    CHECK(ibv_get_cq_event(a.channel, &cq, &owner) == 0 && cq == a.cq && owner == &a);
    CHECK(!readable(a.channel->fd) && a.completion().status == IBV_WC_SUCCESS);
    ibv_ack_cq_events(cq, 1);

    // Events that nobody has taken go with their objects.
    CHECK(ibv_req_notify_cq(a.cq, 0) == 0 && ibv_dereg_mr(b.mr) == 0 && a.write(a.memory) == 0);
    CHECK(readable(a.channel->fd, -1) && readable(b.context->async_fd, -1) && !readable(a.context->async_fd));
    CHECK(ibv_destroy_qp(b.qp) == 0 && !readable(b.context->async_fd));
    CHECK(ibv_destroy_comp_channel(a.channel) == EBUSY && ibv_destroy_cq(a.cq) == EBUSY);
    CHECK(ibv_destroy_qp(a.qp) == 0 && ibv_destroy_cq(a.cq) == 0 && !readable(a.channel->fd));
    CHECK(ibv_destroy_comp_channel(a.channel) == 0);
}

void device_events() {
    Pair pair;
    ibv_recv_wr receive{.wr_id = 7};
    ibv_recv_wr* bad = nullptr;
    CHECK(ibv_post_recv(pair.a.qp, &receive, &bad) == 0);
    ibv_async_event event{};
    constexpr const char* second_address = "/sys/class/infiniband/rnic0/ports/1/gids/4";
    CHECK(access(second_address, R_OK) != 0);
    for (const auto type :
         {IBV_EVENT_PORT_ERR, IBV_EVENT_PORT_ACTIVE, IBV_EVENT_GID_CHANGE, IBV_EVENT_GID_CHANGE}) {
        CHECK(ibv_get_async_event(pair.a.context, &event) == 0);
        CHECK(event.event_type == type && event.element.port_num == 1);
    }
    CHECK(access(second_address, R_OK) == 0);
    const ibv_wc flushed = pair.a.completion();
    CHECK(flushed.wr_id == 7 && flushed.status == IBV_WC_WR_FLUSH_ERR);
    CHECK(ibv_get_async_event(pair.a.context, &event) == 0 && event.event_type == IBV_EVENT_DEVICE_FATAL);
    CHECK(ibv_destroy_qp(pair.a.qp) == 0);
}

void batches() {
    Pair pair;
    auto& [a, b] = pair;
    ibv_qp_ex* qp = ibv_qp_to_qp_ex(a.qp);
    const auto post_bytes = [&](char first, unsigned count) {
        ibv_wr_start(qp);
        for (unsigned index = 0; index < count; ++index) {
            char byte = static_cast<char>(first + index);
            qp->wr_id = static_cast<unsigned char>(byte);
            ibv_wr_rdma_write(qp, pair.a.peer.rkey, reinterpret_cast<std::uintptr_t>(pair.b.memory) + index);
            ibv_wr_set_inline_data(qp, &byte, 1);
        }
        return ibv_wr_complete(qp);
    };
    CHECK(post_bytes('A', 5) == ENOMEM);
    CHECK(post_bytes('a', 4) == 0);
    for (std::uint64_t id = 'a'; id <= 'd'; ++id) CHECK(a.completion().wr_id == id);
    usleep(1000);
    CHECK(std::strcmp(b.memory, "abcd") == 0);
}

void ece() {
    End end;
    constexpr std::uint32_t version = 1U << 28U;
    ibv_ece options{};
    CHECK(ibv_query_ece(end.qp, &options) == 0 && options.vendor_id == 0x02524e &&
          options.options == (version | 1));
    options.options = version | 7;
    CHECK(ibv_set_ece(end.qp, &options) == 0 && options.options == (version | 1));
    end.connect(end.address());
    CHECK(ibv_set_ece(end.qp, &options) == EINVAL);
    options = {};
    CHECK(ibv_query_ece(end.qp, &options) == 0 && options.options == (version | 1));
}

void empty_gid() {
    ibv_context* context = open_nic();
    ibv_gid_entry entry{};
    CHECK(ibv_query_gid_ex(context, 1, ipv4_gid, &entry, 0) == 0 && entry.gid_type == IBV_GID_TYPE_ROCE_V2);
    CHECK(ibv_query_gid_ex(context, 1, ipv4_gid + 1, &entry, 0) == ENODATA);
    ibv_gid gid = entry.gid;
    CHECK(ibv_query_gid(context, 1, ipv4_gid + 1, &gid) == 0 && gid.global.interface_id == 0);
    CHECK(ibv_query_gid(context, 2, 0, &gid) == -1 && ibv_query_gid(context, 1, -1, &gid) == -1);
}

void shared_xrc() {
    ibv_context* first = open_nic();
    ibv_context* second = open_nic();
    ibv_xrcd_init_attr file{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fileno(std::tmpfile()), 0};
    CHECK(ibv_open_xrcd(first, &file) == nullptr);
    file.oflags = O_CREAT;
    ibv_qp_init_attr_ex init{
        .qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = ibv_open_xrcd(first, &file)};
    ibv_qp* target = ibv_create_qp_ex(first, &init);
    CHECK(target != nullptr);
    ibv_qp_open_attr name{IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
                          target->qp_num, ibv_open_xrcd(second, &file), nullptr, IBV_QPT_XRC_RECV};
    ibv_qp* opened = ibv_open_qp(second, &name);
    CHECK(opened != nullptr && ibv_close_device(first) == 0);
    ibv_qp_attr attr{};
    ibv_qp_init_attr made{};
    CHECK(ibv_query_qp(opened, &attr, IBV_QP_STATE, &made) == 0 && ibv_close_xrcd(name.xrcd) == EBUSY);
    CHECK(ibv_destroy_qp(opened) == 0 && ibv_open_qp(second, &name) == nullptr &&
          ibv_close_xrcd(name.xrcd) == 0);
}

void unsupported() {
    const End end;
    ibv_wq_init_attr queue{};
    CHECK(ibv_reg_dmabuf_mr(end.pd, 0, page, 0, 0, 0) == nullptr && errno == EOPNOTSUPP);
    CHECK(ibv_create_wq(end.context, &queue) == nullptr && errno == EOPNOTSUPP);
    CHECK(ibv_reg_mr(end.pd, end.memory, page, IBV_ACCESS_ON_DEMAND) == nullptr && errno == EOPNOTSUPP);
}

// The child holds all device memory, under a region, and is killed.
void killed_peer() {
    End own;
    ibv_device_attr_ex limits{};
    CHECK(ibv_query_device_ex(own.context, nullptr, &limits) == 0);
    ibv_alloc_dm_attr everything{limits.max_dm_size};
    int ends[2];
    CHECK(pipe(ends) == 0);
    const pid_t child = fork();
    if (child == 0) {
        End doomed;
        ibv_dm* dm = ibv_alloc_dm(doomed.context, &everything);
        CHECK(dm != nullptr && ibv_reg_dm_mr(doomed.pd, dm, 0, page, IBV_ACCESS_ZERO_BASED) != nullptr);
        doomed.connect(own.address());
        const Address address = doomed.address();
        CHECK(write(ends[1], &address, sizeof address) == sizeof address);
        for (;;) sleep(100);
    }
    Address address{};
    CHECK(read(ends[0], &address, sizeof address) == sizeof address);
    own.connect(address);
    CHECK(own.write(own.memory) == 0 && own.completion().status == IBV_WC_SUCCESS);
    CHECK(ibv_alloc_dm(own.context, &everything) == nullptr && errno == ENOMEM);

    CHECK(kill(child, SIGKILL) == 0 && waitpid(child, nullptr, 0) == child);
    for (int tries = 0; ibv_alloc_dm(own.context, &everything) == nullptr; ++tries) {
        CHECK(tries < 1000);
        usleep(10000);
    }
    CHECK(own.write(own.memory) == 0 && own.completion().status == IBV_WC_RETRY_EXC_ERR);
}

}  // namespace

int main(int argc, char** argv) {
    constexpr struct {
        const char* name;
        void (*run)();
    } cases[] = {{"bad-pointers", bad_pointers},
                 {"descriptors", descriptors},
                 {"device-events", device_events},
                 {"batches", batches},
                 {"endless-poll", [] { End().completion(); }},
                 {"ece", ece},
                 {"empty-gid", empty_gid},
                 {"shared-xrc", shared_xrc},
                 {"unsupported", unsupported},
                 {"killed-peer", killed_peer}};
    for (const auto& [name, run] : cases) {
        if (argc != 2 || std::strcmp(argv[1], name) != 0) continue;
        run();
        std::printf("%s holds\n", name);
        return 0;
    }
    return 2;
}
