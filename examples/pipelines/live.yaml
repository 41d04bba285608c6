# DNS questions, as they pass a network interface. It needs Linux, and root or CAP_NET_RAW.
#
#   sudo penstock pipeline run live.yaml
source:
  interface: lo
  filter: udp port 53
stages:
  - packets
  - filter: dns_response == false
  - keep: [time, src_ip, dns_name, dns_type]
output:
  topic: dns-questions
  table: true
