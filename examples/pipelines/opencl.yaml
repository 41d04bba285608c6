# The entropy of each payload, by a kernel on an OpenCL device.
# Without an accelerator, Debian's pocl-opencl-icd runs it on the CPU.
#
#   penstock pipeline run opencl.yaml --dry-run
source:
  file: samples/traffic.pcap
stages:
  - packets
  - opencl:
      source: entropy.cl
      field: payload
      into: entropy
      result: float32le
      growth: 0
      extra: 4
  - keep: [time, src_ip, dst_ip, payload_length, entropy]
output:
  topic: device-entropy
  table: true
