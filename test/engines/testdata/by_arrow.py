import decimal
import io
import urllib.parse

import pandas
import polars
import psycopg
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
    postgres = psycopg.connect(f"postgresql://{site['user']}:{site['password']}@{site['pg']}/penstock", row_factory=psycopg.rows.dict_row)
    for relation in relations(site):
        sql = "FROM {}.{}".format(*relation)
        compare(site, relation, query(client, options, sql).to_pylist())
        compare(site, relation, pyarrow.ipc.open_stream(post(site, sql, "arrow")).read_all().to_pylist())
        compare(site, relation, pyarrow.parquet.read_table(io.BytesIO(post(site, sql, "parquet"))).to_pylist())
        compare(site, relation, postgres.execute(sql).fetchall())

    url = site["http"] + "/v1/sql?format=parquet&q=" + urllib.parse.quote("SELECT max(id) AS id FROM orders")
    assert pandas.read_parquet(url, storage_options={"Authorization": login(site)})["id"][0] == site["newest"]
    assert polars.read_ipc_stream(post(site, "FROM orders", "arrow"))["id"].max() == site["newest"]

    postgres.cursor().executemany("INSERT INTO topics.stock (_key, count) VALUES (%s, %s)", [("rye", 7), ("oat", 8)])
    postgres.commit()
    assert postgres.execute("SELECT count FROM stock WHERE _key = %s", ["oat"]).fetchall() == [{"count": 8}]

    lists = [[1, 2], [0.5], [True, None], [decimal.Decimal("1.23456")], ["a"]]
    postgres.execute("INSERT INTO topics.lists (i, f, b, d, s) VALUES (%s, %s, %s, %s, %s::TEXT[])", lists)
    postgres.execute("INSERT INTO topics.lists (i, f, b, d) VALUES (%s, %s, %s, %s)", lists[:4])
    postgres.commit()
    for row in postgres.execute("FROM topics.lists").fetchall():
        assert row["_value"].startswith('{"i":[1,2],"f":[0.5],"b":[true,null],"d":[1.23456]'), row
