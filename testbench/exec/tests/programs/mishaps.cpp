// Programs that go wrong, and a peer that notices. The two find each other through files.
#include <infiniband/verbs.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string_view>

namespace {

constexpr std::size_t buffer_size = 4096;
constexpr int gid_index = 3;
constexpr int rights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;

struct Card {
    ibv_gid gid;
    std::uint32_t qp;
    std::uint32_t rkey;
    std::uint64_t address;
};

struct End {
    ibv_context* context = ibv_open_device(*ibv_get_device_list(nullptr));
    ibv_pd* pd = ibv_alloc_pd(context);
    ibv_cq* cq = ibv_create_cq(context, 16, nullptr, nullptr, 0);
    void* buffer = mmap(nullptr, buffer_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ibv_mr* mr = ibv_reg_mr(pd, buffer, buffer_size, rights);
    ibv_qp* qp = nullptr;
    Card peer{};

    void modify(ibv_qp_attr attributes, int mask) const {
        if (ibv_modify_qp(qp, &attributes, mask | IBV_QP_STATE) != 0) std::abort();
    }

    void connect(const char* own_file, const char* peer_file) {
        ibv_qp_init_attr init{.send_cq = cq, .recv_cq = cq, .cap = {4, 4, 1, 1, 64}, .qp_type = IBV_QPT_RC};
        qp = ibv_create_qp(pd, &init);
        Card own{{}, qp->qp_num, mr->rkey, reinterpret_cast<std::uintptr_t>(buffer)};
        ibv_query_gid(context, 1, gid_index, &own.gid);
        std::ofstream(own_file).write(reinterpret_cast<char*>(&own), sizeof own);
        while (!std::ifstream(peer_file).read(reinterpret_cast<char*>(&peer), sizeof peer)) usleep(1000);
        modify({.qp_state = IBV_QPS_INIT, .qp_access_flags = rights, .port_num = 1},
               IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
        const ibv_ah_attr path{.grh = {peer.gid, 0, gid_index, 64}, .is_global = 1, .port_num = 1};
        modify({.qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_1024, .dest_qp_num = peer.qp, .ah_attr = path},
               IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                   IBV_QP_MIN_RNR_TIMER);
        modify(
            {.qp_state = IBV_QPS_RTS, .timeout = 12, .retry_cnt = 7},
            IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
    }

    ibv_wc_status complete() const {
        ibv_wc completion{};
        while (ibv_poll_cq(cq, 1, &completion) == 0) {
        }
        return completion.status;
    }

    ibv_wc_status write() const {
        std::memset(buffer, 1, buffer_size);
        ibv_sge part{reinterpret_cast<std::uintptr_t>(buffer), buffer_size, mr->lkey};
        ibv_send_wr request{
            .sg_list = &part, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED};
        request.wr.rdma = {peer.address, peer.rkey};
        ibv_send_wr* refused = nullptr;
        if (ibv_post_send(qp, &request, &refused) != 0) std::abort();
        return complete();
    }
};

void write_until_error(End& end) {
    end.connect("writer", "victim");
    unsigned good = 0;
    ibv_wc_status status = IBV_WC_SUCCESS;
    for (; (status = end.write()) == IBV_WC_SUCCESS; ++good) usleep(1000);
    std::printf("%s after %s\n", ibv_wc_status_str(status), good != 0 ? "good writes" : "nothing");
}

void go_wrong(End& end, std::string_view how) {
    end.connect("victim", "writer");
    for (long laps = 0; *static_cast<volatile char*>(end.buffer) == 0;) {
        if (++laps == 20'000'000'000) std::abort();
    }
    usleep(500);
    if (how == "kill") std::raise(SIGKILL);
    if (how == "exec") execlp("sleep", "sleep", "1", nullptr);
    if (how == "leak") return;
    munmap(end.buffer, buffer_size);
    if (how == "crash") *static_cast<volatile char*>(end.buffer) = 0;
    sleep(1);
}

// Takes all of the device's memory, twice, and never gives it back.
void hoard(const End& end) {
    ibv_device_attr_ex limits{};
    ibv_query_device_ex(end.context, nullptr, &limits);
    ibv_alloc_dm_attr all{.length = limits.max_dm_size};
    for (int i = 0; i < 2; ++i) std::puts(ibv_alloc_dm(end.context, &all) != nullptr ? "got it" : "refused");
}

}  // namespace

int main(int count, char** arguments) {
    const std::string_view mode = count > 1 ? arguments[1] : "";
    End end;
    if (mode == "write") {
        write_until_error(end);
    } else if (mode == "hoard") {
        hoard(end);
    } else if (mode == "poll") {
        end.complete();
    } else if (mode == "register-unmapped") {
        munmap(end.buffer, buffer_size);
        std::puts(ibv_reg_mr(end.pd, end.buffer, buffer_size, rights) != nullptr ? "taken"
                                                                                 : std::strerror(errno));
    } else {
        go_wrong(end, mode);
    }
}
