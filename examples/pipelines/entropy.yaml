# The entropy of each payload, on the CPU. opencl.yaml does the same on an OpenCL device.
#
#   penstock pipeline run entropy.yaml --dry-run
source:
  file: samples/traffic.pcap
stages:
  - packets
  - entropy: {field: payload}
  - keep: [time, src_ip, dst_ip, payload_length, entropy, randomness]
output:
  topic: entropy
  table: true
