# ECMP against multipath, with each host sending one flow to another. The fabric could carry them all at full
# rate, but ECMP keeps a flow on one path, and flows that hash to the same link share it.
#
#     rnicsim sweep multipath.yaml -o out
payload: off
nic: {ece: [selective-repeat, multipath]}
network: {topology: fat-tree, hosts: 16}
workloads:
  - {name: permutation, kind: pattern, pattern: permutation, size: 4MiB}
vary:
  - workloads.permutation.size=64KiB,256KiB,1MiB,4MiB,16MiB
  - workloads.permutation.ece=[],[selective-repeat, multipath]
