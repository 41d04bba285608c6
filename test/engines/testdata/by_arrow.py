import io
import urllib.parse

import pandas
import polars
import pyarrow.flight
import pyarrow.parquet

from expected import SITES, compare, login, post, relations


def field(number, content):
    """Encodes a short Protobuf field, as pyarrow has Flight and not Flight SQL's messages."""
    assert len(content) < 128
    return bytes([number << 3 | 2, len(content)]) + content


def query(client, options, sql):
    command = field(1, b"type.googleapis.com/arrow.flight.protocol.sql.CommandStatementQuery") + field(2, field(1, sql.encode()))
    info = client.get_flight_info(pyarrow.flight.FlightDescriptor.for_command(command), options)
    rows = client.do_get(info.endpoints[0].ticket, options).read_all()
    assert rows.schema == info.schema
    return rows


for site in SITES:
    client = pyarrow.flight.connect("grpc://" + site["flight"])
    options = pyarrow.flight.FlightCallOptions(headers=[client.authenticate_basic_token(site["user"], site["password"])])
    for relation in relations(site):
        sql = "FROM {}.{}".format(*relation)
        compare(site, relation, query(client, options, sql).to_pylist())
        compare(site, relation, pyarrow.ipc.open_stream(post(site, sql, "arrow")).read_all().to_pylist())
        compare(site, relation, pyarrow.parquet.read_table(io.BytesIO(post(site, sql, "parquet"))).to_pylist())

    url = site["http"] + "/v1/sql?format=parquet&q=" + urllib.parse.quote("SELECT max(id) AS id FROM orders")
    assert pandas.read_parquet(url, storage_options={"Authorization": login(site)})["id"][0] == site["newest"]
    assert polars.read_ipc_stream(post(site, "FROM orders", "arrow"))["id"].max() == site["newest"]
