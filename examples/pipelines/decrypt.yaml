# From topic to topic: decrypt and decompress what encrypt.yaml has sent.
# Each message names its key, and its first bytes name its codec.
#
#   penstock pipeline run decrypt.yaml
source:
  topic: sealed
keys:
  example: samples/example.key
stages:
  - decrypt
  - decompress: {limit: 1MB}
output:
  topic: opened
