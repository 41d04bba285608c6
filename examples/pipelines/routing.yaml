# Route packets by what they carry, looking inside compressed HTTP bodies too.
#
#   penstock pipeline run routing.yaml --dry-run
source:
  file: samples/traffic.pcap
stages:
  - packets
  - parse: {format: http, field: payload}
  - decompress: {field: payload, optional: true}
  - route:
      field: payload
      match: all
      default: traffic.other
      rules:
        - name: image-date
          pattern: 'imageDate'
          topic: traffic.images
        - name: card-number
          pattern: '\b(?:\d{4}[ -]){3}\d{4}\b'
          topic: traffic.sensitive
        - name: unmasked-password
          pattern: '(?i)password=(?!\*+)\S+'
          topic: traffic.sensitive
        - name: example-domain
          field: dns_name
          pattern: '(^|\.)example\.(com|org)$'
          topic: traffic.lookups
