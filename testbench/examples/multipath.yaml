# Each host sends to one other. ECMP alone would put some flows on one link; multipath spreads each over all.
# Try:  --set 'workloads.shuffle.ece=[]'   or   --set network.topology=fat-tree
version: 1
seed: 1
payload: off
nic: {ece: [selective-repeat, multipath]}
network: {topology: leaf-spine, hosts: 16, delay: 500ns}
workloads:
  - {name: shuffle, kind: pattern, pattern: permutation, size: 8MiB, ece: [selective-repeat, multipath]}
expect:
  workloads.shuffle.ece: [selective-repeat, multipath]
  # With ECMP one collision halves two flows, and the whole cannot pass 16 x 50 Gb/s.
  workloads.shuffle.goodput_gbps: {min: 1200}
  # Packets overtake each other all the time, and none is taken for lost.
  totals.retransmitted_packets: 0
