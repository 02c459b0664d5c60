# shellcheck shell=bash
# Runs in the guest: guest.sh IMAGE TABLE prints the table with Linux's answers. IMAGE has the kernel's modules.
set -euo pipefail

modprobe -d "$1" -a 8021q macvlan iw_cm
ip link add eth1 address 02:00:01:00:00:01 type dummy
# New netdevs get no link-local address, and an IPv6 address is usable at once.
for setting in addr_gen_mode:1 accept_dad:0; do
    for netdev in default eth0 eth1; do echo "${setting#*:}" >"/proc/sys/net/ipv6/conf/$netdev/${setting%:*}"; done
done
ip link set eth1 up
insmod oracle.ko "find_by_filter=0x$(grep -w rdma_find_gid_by_filter /proc/kallsyms | cut -d ' ' -f 1)"

port=/sys/module/oracle/parameters/call
while IFS= read -r line; do
    if [[ $line == [a-z]* ]]; then
        read -ra call <<<"${line%% ->*}"
        if [[ ${call[0]} == ip ]]; then "${call[@]}"; fi
        echo "${call[*]}" >"$port"
        line="${call[*]} -> $(<"$port")"
    fi
    printf '%s\n' "$line"
done <"$2"
