// SPDX-License-Identifier: GPL-2.0
// Linux's side: a call is written to the parameter `call`, and its answer is read from there. It takes the
// siw device of eth0 or else adds a RoCE device, and cannot be unloaded.
#include <linux/delay.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>
#include <rdma/iw_cm.h>

#include "roce_device.h"

#define nullptr NULL

// Exported, but declared only in a private header.
const char* ib_cache_gid_type_str(enum ib_gid_type type);

// Linux does not export this one, so its address comes from /proc/kallsyms.
static unsigned long find_by_filter;
module_param(find_by_filter, ulong, 0);
#define rdma_find_gid_by_filter ((typeof(&rdma_find_gid_by_filter))find_by_filter)

// Each sleep lets the work queues run, however slow the emulation is.
static void side_settle(void) {
    for (int i = 0; i < 20; ++i) msleep(1);
}

static void side_parse_ipv6(const char* text, u8* bytes) { in6_pton(text, -1, bytes, -1, NULL); }
static void side_format_ipv6(const u8* bytes, char* text, size_t room) {
    snprintf(text, room, "%pI6c", bytes);
}

// Nothing else changes netdevs during a call, so these keep no reference.
static struct net_device* side_netdev(const char* name) {
    struct net_device* netdev = dev_get_by_name(&init_net, name);
    dev_put(netdev);
    return netdev;
}

static const char* side_name(const struct net_device* netdev) { return netdev->name; }

static const char* side_name_of_index(int index) {
    struct net_device* netdev = dev_get_by_index(&init_net, index);
    dev_put(netdev);
    return netdev ? netdev->name : "none";
}

static struct net_device* side_read_netdev(const struct ib_gid_attr* attr) {
    guard(rcu)();
    return rdma_read_gid_attr_ndev_rcu(attr);
}

// The state is private, and lies directly behind the public part.
static int side_state(const struct iw_cm_id* id) { return *(const int*)(id + 1); }

#include "calls.h"

static int write_call(const char* text, const struct kernel_param* parameter) {
    static char line[256];
    strscpy(line, text, sizeof line);
    return answer_to(line) ? 0 : -EINVAL;
}

static int read_answer(char* text, const struct kernel_param* parameter) {
    return sprintf(text, "%s\n", answer);
}

static const struct kernel_param_ops call_operations = {.set = write_call, .get = read_answer};
module_param_cb(call, &call_operations, NULL, 0600);

static int __init start(void) {
    struct ib_device* found = ib_device_get_by_netdev(side_netdev("eth0"), RDMA_DRIVER_SIW);
    if (!found) found = add_roce_device();
    if (IS_ERR(found)) return PTR_ERR(found);
    begin_calls(found);
    return 0;
}

module_init(start);
MODULE_DESCRIPTION("Answers rnicsim's tables of calls");
MODULE_LICENSE("GPL");
