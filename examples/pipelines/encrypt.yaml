# Compress and then encrypt each line, so that the broker never sees it. decrypt.yaml undoes this.
# The example's key is public. Make your own with: openssl rand -hex 32 > my.key
#
#   penstock pipeline run encrypt.yaml
source:
  file: samples/orders.jsonl
keys:
  example: samples/example.key
stages:
  - compress: zstd
  - encrypt: {key: example, cipher: aes-gcm}
output:
  topic: sealed
