# Sixteen hosts send to one with neither PFC nor ECN. The switch drops, and go-back-N gets every byte through,
# but only after timeouts of 67 ms.
# Try:  --set network.ecn=on   or   --set 'workloads.incast.ece=[selective-repeat]'
version: 1
network: {topology: star, hosts: 17, delay: 1us, pfc: off}
workloads:
  - {name: incast, kind: pattern, pattern: incast, size: 2MiB}
expect:
  workloads.incast.verified_bytes: 33554432
  totals.dropped_packets: {min: 1}
  totals.pause_frames: 0
