# Sort payloads into those that are plain, those that can be decrypted or decompressed, and the rest.
#
#   penstock pipeline run triage.yaml --dry-run
source:
  file: samples/traffic.pcap
keys:
  example: samples/example.key
stages:
  - packets
  - parse: {format: http, field: payload}
  - filter: payload_length > 0
  - triage:
      field: payload
      plain: payloads.plain
      recovered: payloads.recovered
      opaque: payloads.opaque
output:
  table: true
