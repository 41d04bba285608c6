# Syslog over UDP: warnings and worse, in order for each host.
#
#   penstock pipeline run syslog.yaml
#   logger --server 127.0.0.1 --port 5140 --priority user.err "the disk is full"
#
# Or try it with --input samples/syslog.log --dry-run
source:
  udp: 127.0.0.1:5140
stages:
  - parse: syslog
  - filter: (severity ?? 0) <= 4
  - key: host
output:
  topic: warnings
  table: true
