// Memory on the NIC, as the CPU and the data path see it.
#include "testbench/tests/rig.h"

namespace rnicsim::rig {
namespace {

class DeviceMemory : public Rig {
protected:
    static ib_dm* allocate(const Peer& peer, u64 length, u32 alignment = 0) {
        const ib_dm_alloc_attr attr{length, alignment};
        return ib_alloc_dm(peer.host.device(), &attr);
    }
    static Bytes contents(ib_dm* dm, u64 offset, std::size_t length) {
        Bytes bytes(length);
        check(ib_memcpy_from_dm(bytes.data(), dm, offset, length), "ib_memcpy_from_dm");
        return bytes;
    }
};

TEST_F(DeviceMemory, APeerWritesAndReadsARegionWithoutTheOwnersPcieLink) {
    run([&](Peer& a, Peer& b) {
        ib_dm* dm = checked(allocate(b, 16384), "ib_alloc_dm");
        ib_mr* mr = checked(ib_reg_dm_mr(b.pd, dm, 100, 12000, all_access | IB_ZERO_BASED), "ib_reg_dm_mr");
        const auto link_bytes = [&] {
            return counter(b, "pcie.upstream_bytes") + counter(b, "pcie.downstream_bytes");
        };
        const std::uint64_t before = link_bytes();
        a.post({IB_WR_RDMA_WRITE, {a.at(0, 10000)}, {8, 0, mr->rkey}});
        a.post({IB_WR_RDMA_READ, {a.at(20000, 10000)}, {8, 0, mr->rkey}});
        EXPECT_EQ(a.sends(2), successes(0, 2));
        EXPECT_LT(link_bytes() - before, 2000U);  // contexts and translations
        EXPECT_EQ(a.bytes(20000, 10000), a.original(0, 10000));
        EXPECT_EQ(contents(dm, 108, 10000), a.original(0, 10000));
        EXPECT_EQ(contents(dm, 0, 108), Bytes(108));
        EXPECT_EQ(ib_free_dm(dm), -EBUSY);
    });
}

TEST_F(DeviceMemory, IsSharedOutAndComesBackZeroed) {
    run([&](Peer& a, Peer& /*b*/) {
        const u64 size = a.host.device()->attrs.max_dm_size;
        ib_dm* first = checked(allocate(a, 4), "ib_alloc_dm");
        checked(allocate(a, size / 2, std::countr_zero(size / 2)), "ib_alloc_dm");
        EXPECT_EQ(PTR_ERR(allocate(a, size / 2)), -ENOMEM);
        EXPECT_EQ(PTR_ERR(allocate(a, size + 1)), -EINVAL);
        const Bytes word{1, 2, 3, 4};
        EXPECT_EQ(ib_memcpy_to_dm(first, 4, word.data(), 4), -EINVAL);
        EXPECT_EQ(ib_memcpy_to_dm(first, 0, word.data(), 3), -EINVAL);
        EXPECT_EQ(ib_memcpy_to_dm(first, 0, word.data(), 4), 0);
        EXPECT_EQ(contents(first, 0, 4), word);
        EXPECT_EQ(ib_free_dm(first), 0);
        EXPECT_EQ(contents(checked(allocate(a, size / 2), "ib_alloc_dm"), 0, 4), Bytes(4));
    });
}

}  // namespace
}  // namespace rnicsim::rig
