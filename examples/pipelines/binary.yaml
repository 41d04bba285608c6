# Records of a fixed binary layout. A file is cut by the layout's size; over UDP, each datagram is one.
#
#   penstock pipeline run binary.yaml
source:
  file: samples/meters.bin
stages:
  - parse:
      format: binary
      layout:
        meter: text(6)
        padding: skip(2)
        sequence: uint32be
        decivolts: int16be
        amperes: float32le
  - compute:
      watts: round(decivolts / 10 * amperes)
  - key: meter
output:
  topic: meters
  table: true
