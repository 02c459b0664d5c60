# Message rate against the number of QPs and the size of the NIC's cache of their contexts. While the contexts
# fit, the NIC's WQE units set the rate; beyond, they wait for contexts to come over PCIe.
# A cache has sets of two entries, and some sets overflow before it is full, so the fall begins early.
#
#     rnicsim sweep qp-cache.yaml -o out
payload: off
network: {topology: star, hosts: 2}
workloads:
  - {name: reads, kind: bandwidth, op: read, size: 16, qps: 256, qp_order: random, depth: 2, threads: 16,
     warmup: 20000, count: 50000}
vary:
  - workloads.reads.qps=256,512,1024,2048,4096,8192
  - nic.cache.qp_entries=512,2048,16384
