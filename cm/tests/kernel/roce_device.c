// SPDX-License-Identifier: GPL-2.0
// A RoCE device that has the shape of ours and does nothing, so that every answer is that of Linux's core.
// rxe will not do: it has one port, no RoCE v1 and 1024 GIDs.
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#include "roce_device.h"

enum { ports = 2, gid_entries = 16 };

struct roce_device {
    struct ib_device base;
};

#define OBJECT(kind)           \
    struct own_##kind {        \
        struct ib_##kind base; \
    }
OBJECT(pd);
OBJECT(ah);
OBJECT(cq);
OBJECT(qp);

static int query_device(struct ib_device* device, struct ib_device_attr* attr, struct ib_udata* udata) {
    attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
    return 0;
}

static int query_port(struct ib_device* device, u32 port, struct ib_port_attr* attr) {
    attr->state = IB_PORT_ACTIVE;
    attr->gid_tbl_len = gid_entries;
    return 0;
}

static int get_port_immutable(struct ib_device* device, u32 port, struct ib_port_immutable* immutable) {
    // Without the management bits, for which Linux would want a QP 1.
    immutable->core_cap_flags =
        RDMA_CORE_CAP_PROT_ROCE | RDMA_CORE_CAP_PROT_ROCE_UDP_ENCAP | RDMA_CORE_CAP_ETH_AH;
    immutable->gid_tbl_len = gid_entries;
    return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device* device, u32 port) {
    return IB_LINK_LAYER_ETHERNET;
}

#define SUCCEEDS(name, ...) \
    static int name(__VA_ARGS__) { return 0; }
SUCCEEDS(change_gid, const struct ib_gid_attr* attr, void** context)
SUCCEEDS(alloc_pd, struct ib_pd* pd, struct ib_udata* udata)
SUCCEEDS(create_ah, struct ib_ah* ah, struct rdma_ah_init_attr* attr, struct ib_udata* udata)
SUCCEEDS(destroy_ah, struct ib_ah* ah, u32 flags)
SUCCEEDS(create_cq, struct ib_cq* cq, const struct ib_cq_init_attr* attr, struct uverbs_attr_bundle* bundle)
SUCCEEDS(create_qp, struct ib_qp* qp, struct ib_qp_init_attr* attr, struct ib_udata* udata)
SUCCEEDS(modify_qp, struct ib_qp* qp, struct ib_qp_attr* attr, int mask, struct ib_udata* udata)
SUCCEEDS(destroy_qp, struct ib_qp* qp, struct ib_udata* udata)

static const struct ib_device_ops operations = {
    .owner = THIS_MODULE,
    .query_device = query_device,
    .query_port = query_port,
    .get_port_immutable = get_port_immutable,
    .get_link_layer = get_link_layer,
    .add_gid = change_gid,
    .del_gid = change_gid,
    .alloc_pd = alloc_pd,
    .create_ah = create_ah,
    .destroy_ah = destroy_ah,
    .create_cq = create_cq,
    .create_qp = create_qp,
    .modify_qp = modify_qp,
    .destroy_qp = destroy_qp,
    INIT_RDMA_OBJ_SIZE(ib_pd, own_pd, base),
    INIT_RDMA_OBJ_SIZE(ib_ah, own_ah, base),
    INIT_RDMA_OBJ_SIZE(ib_cq, own_cq, base),
    INIT_RDMA_OBJ_SIZE(ib_qp, own_qp, base),
};

struct ib_device* add_roce_device(void) {
    struct roce_device* own = ib_alloc_device(roce_device, base);
    if (!own) return ERR_PTR(-ENOMEM);
    struct ib_device* device = &own->base;
    device->node_type = RDMA_NODE_IB_CA;
    device->phys_port_cnt = ports;
    device->num_comp_vectors = 1;
    ib_set_device_ops(device, &operations);
    int error = 0;
    for (u32 port = 1; port <= ports && !error; ++port) {
        struct net_device* netdev = dev_get_by_name(&init_net, port == 1 ? "eth0" : "eth1");
        error = netdev ? ib_device_set_netdev(device, netdev, port) : -ENODEV;
        dev_put(netdev);
    }
    if (!error) error = ib_register_device(device, "roce0", NULL);
    if (!error) return device;
    ib_dealloc_device(device);
    return ERR_PTR(error);
}
