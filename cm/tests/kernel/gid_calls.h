// The rdma_get_gid_attr family.
#pragma once

#include "answer.h"

static const struct ib_gid_attr* held[names];
static int references[names];
static struct ib_event_handler gid_watcher;
static int gid_changes[3];  // by port

static void count_gid_change(struct ib_event_handler* handler, struct ib_event* event) {
    if (handler == &gid_watcher && event->event == IB_EVENT_GID_CHANGE)
        ++gid_changes[event->element.port_num];
}

static void begin_gid_calls(void) {
    memset(references, 0, sizeof references);
    memset(gid_changes, 0, sizeof gid_changes);
    INIT_IB_EVENT_HANDLER(&gid_watcher, device, count_gid_change);
    ib_register_event_handler(&gid_watcher);
}

static void say_entry(u32 port, u32 index, const u8* gid, u32 type, const char* netdev) {
    say("%u/%u ", port, index);
    say_gid(gid);
    say(" v%u %s", type, netdev);
}

static void say_attr(const struct ib_gid_attr* attr) {
    say_entry(attr->port_num, attr->index, attr->gid.raw, attr->gid_type,
              attr->ndev ? side_name(attr->ndev) : "none");
}

static void say_and_put(const struct ib_gid_attr* attr) {
    if (IS_ERR(attr)) return say_result(PTR_ERR(attr));
    say_attr(attr);
    rdma_put_gid_attr(attr);
}

// NAME PORT INDEX. With the name "-" the reference is put at once.
static void call_get_gid(void) {
    const struct ib_gid_attr* attr = rdma_get_gid_attr(device, number(2), number(3));
    if (IS_ERR(attr) || word_is(1, "-")) return say_and_put(attr);
    say_attr(attr);
    for (unsigned other = 0; other < names; ++other) {
        if (references[other] != 0 && held[other] == attr) say(", the same pointer as %c", 'a' + other);
    }
    held[letter(1)] = attr;
    references[letter(1)] = 1;
}

// PORT INDEX
static void call_query_gid(void) {
    union ib_gid gid;
    memset(&gid, 0xee, sizeof gid);
    say_result(rdma_query_gid(device, number(1), number(2), &gid));
    say(" ");
    if (gid.raw[0] == 0xee) {
        say("untouched");
    } else {
        say_gid(gid.raw);
    }
}

// GID TYPE NETDEV. A netdev that does not exist is null.
static void call_find_gid(void) {
    const union ib_gid gid = gid_in(1);
    say_and_put(rdma_find_gid(device, &gid, (enum ib_gid_type)number(2), side_netdev(words[3])));
}

// GID TYPE PORT NETDEV
static void call_find_by_port(void) {
    const union ib_gid gid = gid_in(1);
    say_and_put(
        rdma_find_gid_by_port(device, &gid, (enum ib_gid_type)number(2), number(3), side_netdev(words[4])));
}

static bool accept_nth(const union ib_gid* gid, const struct ib_gid_attr* attr, void* context) {
    say("asked of %u%s, ", attr->index, memcmp(gid, &attr->gid, sizeof *gid) ? " with another GID" : "");
    return --*pointer_to(int, context) == 0;
}

// GID PORT N. The filter accepts the Nth entry that it sees.
static void call_find_by_filter(void) {
    const union ib_gid gid = gid_in(1);
    int left = number(3);
    say_and_put(rdma_find_gid_by_filter(device, &gid, number(2), accept_nth, &left));
}

// MAX_ENTRIES. Each entry that was written.
static void call_query_table(void) {
    enum { room = 40 };
    static struct ib_uverbs_gid_entry entries[room];
    memset(entries, 0, sizeof entries);
    say_result(rdma_query_gid_table(device, entries, number(1) % room));
    for (const struct ib_uverbs_gid_entry* entry = entries; entry->port_num != 0; ++entry) {
        say(", ");
        say_entry(entry->port_num, entry->gid_index, pointer_to(const u8, &entry->gid), entry->gid_type,
                  side_name_of_index(entry->netdev_ifindex));
    }
}

// NAME
static void call_hold_gid(void) {
    rdma_hold_gid_attr(held[letter(1)]);
    ++references[letter(1)];
    say("done");
}

// NAME
static void call_put_gid(void) {
    rdma_put_gid_attr(held[letter(1)]);
    --references[letter(1)];
    side_settle();
    say("done");
}

// NAME. Its fields, rdma_read_gid_attr_ndev_rcu and rdma_read_gid_l2_fields.
static void call_read_gid(void) {
    const struct ib_gid_attr* attr = held[letter(1)];
    const struct net_device* netdev = side_read_netdev(attr);
    u16 vlan = 0xeeee;
    u8 mac[6] = {0xee, 0xee, 0xee, 0xee, 0xee, 0xee};
    say_attr(attr);
    say(", ndev_rcu %s", IS_ERR(netdev) ? result_text(PTR_ERR(netdev)) : side_name(netdev));
    say(", l2_fields %s", result_text(rdma_read_gid_l2_fields(attr, &vlan, mac)));
    say(" %#x %02x:%02x:%02x:%02x:%02x:%02x", vlan, mac[0], mac[1], mac[2], mac[3], mac[4], mac[5]);
    say(", without outputs %s", result_text(rdma_read_gid_l2_fields(attr, nullptr, nullptr)));
}

// TYPE
static void call_type_name(void) { say("%s", ib_cache_gid_type_str((enum ib_gid_type)number(1))); }
