# Label vibration from UDP as normal or abnormal, frame by frame, in a table.
#
#   penstock pipeline train samples/vibration.csv --out samples/vibration.model
#   penstock pipeline run signals.yaml
#   nc -u -w 1 127.0.0.1 5180 < samples/vibration.f32
#   penstock sql "select frame, label, score, signature, peak_frequency from vibration"
#
# Or try it with --input samples/vibration.f32 --dry-run
source:
  udp: 127.0.0.1:5180
stages:
  - signal:
      samples: float32le
      rate: 8000
      model: samples/vibration.model
output:
  topic: vibration
  table: true
