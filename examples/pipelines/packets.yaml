# One decoded record for each packet of a capture, in a table.
#
#   penstock pipeline run packets.yaml        # or your own capture, with --input
#   penstock sql "select protocol, count(*) from packets group by all"
source:
  file: samples/traffic.pcap
stages:
  - packets
output:
  topic: packets
  table: true
