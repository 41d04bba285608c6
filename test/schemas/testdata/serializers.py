"""Drives Confluent's serializers, with their default settings, against a broker.

Usage: serializers.py BROKER REGISTRY_URL. Each message goes to Kafka and is read back
by a deserializer that has only the registry to go by. python_test.go checks the tables.
"""

import datetime
import decimal
import json
import pathlib
import subprocess
import sys
import tempfile
import uuid

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

BROKER, URL = sys.argv[1:]
IN_HEADER = {"schema.id.serializer": header_schema_id_serializer}
NOON = datetime.datetime(2031, 5, 6, 12, tzinfo=datetime.timezone.utc)


def registry():
    """Returns a client that has nothing cached."""
    return SchemaRegistryClient({"url": URL})


def exchange(topic, deserializer, *writes):
    producer = Producer({"bootstrap.servers": BROKER})
    for serializer, value in writes:
        context = SerializationContext(topic, MessageField.VALUE, [])
        producer.produce(topic, serializer(value, context), headers=context.headers, partition=0)
    assert producer.flush(60) == 0

    consumer = Consumer({"bootstrap.servers": BROKER, "group.id": topic, "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, 0, 0)])
    for _, value in writes:
        message = consumer.poll(60)
        read = deserializer(message.value(), SerializationContext(topic, MessageField.VALUE, message.headers()))
        assert read == value, (read, value)
    consumer.close()


def refusal(call, *args):
    try:
        call(*args)
    except SchemaRegistryError as error:
        return error.http_status_code, error.error_code
    raise AssertionError(f"{call} was not refused")


def avro():
    def order(*more):
        fields = [
            {"name": "id", "type": {"type": "string", "logicalType": "uuid"}},
            {"name": "placed", "type": {"type": "long", "logicalType": "timestamp-micros"}},
            {"name": "total", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
            {"name": "note", "type": ["string", "null"], "default": "none"},
            {"name": "address", "type": "shop.Address"},
            *more,
        ]
        text = json.dumps({"type": "record", "name": "shop.Order", "fields": fields})
        return Schema(text, "AVRO", [SchemaReference("shop.Address", "address", 1)])

    address = {"type": "record", "name": "shop.Address", "fields": [{"name": "city", "type": "string"}]}
    registry().register_schema("address", Schema(json.dumps(address), "AVRO"))
    newer = order({"name": "tags", "type": {"type": "array", "items": "string"}, "default": []})
    first = {"id": uuid.UUID(int=1), "placed": NOON, "total": decimal.Decimal("-19.99"), "note": None, "address": {"city": "Oslo"}}
    exchange(
        "orders",
        AvroDeserializer(registry()),
        (AvroSerializer(registry(), order()), first),
        (AvroSerializer(registry(), newer, conf=IN_HEADER), first | {"note": "gift", "tags": ["a", "b"]}),
        (AvroSerializer(registry(), order(), conf={"auto.register.schemas": False}), first),
    )

    client, breaking = registry(), order({"name": "needed", "type": "int"})
    assert client.get_versions("orders-value") == [1, 2]
    assert client.test_compatibility("orders-value", newer)
    assert not client.test_compatibility("orders-value", breaking)
    assert refusal(client.register_schema, "orders-value", breaking) == (409, 409)
    assert refusal(client.delete_subject, "address") == (422, 42206)
    assert refusal(client.get_schema, 999) == (404, 40403)


def protobuf():
    with tempfile.TemporaryDirectory() as generated:
        protoc = pathlib.Path(sys.executable).with_name("protoc")
        subprocess.run([protoc, f"--python_out={generated}", "events.proto", "address.proto"], check=True)
        sys.path.append(generated)
        import events_pb2

    payment = events_pb2.Events.Payment
    full = payment(id=2**64 - 1, status="PAID", paid_at=NOON, note={"value": ""}, address={"city": "Oslo"}, seats={7: "a"}, card="visa")
    exchange(
        "payments",
        ProtobufDeserializer(payment, schema_registry_client=registry()),
        (ProtobufSerializer(payment, registry()), full),
        (ProtobufSerializer(payment, registry(), IN_HEADER), payment(id=2, refund_of={"id": 1})),
        (ProtobufSerializer(payment, registry(), {"auto.register.schemas": False}), payment()),
    )
    # The client can use the latest version only for a message that is not nested.
    events, latest = events_pb2.Events, {"auto.register.schemas": False, "use.latest.version": True}
    exchange(
        "events",
        ProtobufDeserializer(events, schema_registry_client=registry()),
        (ProtobufSerializer(events, registry()), events()),
        (ProtobufSerializer(events, registry(), latest), events(labels={"a": "b"})),
    )
    assert "map<int32, string> seats = 7;" in registry().get_latest_version("payments-value").schema.schema_str


def json_schema():
    place = {"type": "object", "properties": {"city": {"type": "string"}}}
    registry().register_schema("place", Schema(json.dumps(place), "JSON"))
    properties = {"score": {"type": "number"}, "seen": {"type": "string", "format": "date-time"}, "place": {"$ref": "place.json"}}
    visit = Schema(json.dumps({"title": "Visit", "type": "object", "properties": properties}), "JSON", [SchemaReference("place.json", "place", 1)])
    exchange(
        "visits",
        JSONDeserializer(None, schema_registry_client=registry()),
        (JSONSerializer(visit, registry()), {"score": 1, "seen": NOON.isoformat(), "place": {"city": "Oslo"}}),
        (JSONSerializer(visit, registry(), conf=IN_HEADER), {"score": 0.5}),
    )


avro()
protobuf()
json_schema()
