# The one conda environment for every test that runs Python. .ci/run installs it
# in bin/python, and PENSTOCK_TEST_PYTHON tells the tests of its interpreter.
channels: [conda-forge]
dependencies:
  - python=3.12

  # Confluent's client, and what its serializers import.
  - python-confluent-kafka=2.14
  - attrs
  - authlib
  - cachetools
  - certifi
  - fastavro
  - googleapis-common-protos
  - httpx
  - jsonschema
  - orjson
  - protobuf
  - libprotobuf # for protoc
