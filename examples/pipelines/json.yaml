# Lines of JSON over TCP: filtered, extended, and with one field encrypted.
#
#   penstock pipeline run json.yaml
#   nc -N 127.0.0.1 5170 < samples/orders.jsonl
source:
  tcp: 127.0.0.1:5170
keys:
  example: samples/example.key
stages:
  - parse: json
  - filter: status != "test"
  - compute:
      total: price * count
      country: upper(customer.country)
  - key: customer.id
  - remove: [customer]
  - encrypt: {key: example, field: card, cipher: chacha20-poly1305}
output:
  topic: orders
  table: true
