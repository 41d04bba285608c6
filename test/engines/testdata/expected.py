"""What `penstock sql` says of each site's tables, and how to compare another engine's rows with it."""

import base64
import datetime
import decimal
import json
import os
import urllib.request
import uuid

SITES = json.loads(os.environ["SITES"])


def login(site):
    return "Basic " + base64.b64encode(f"{site['user']}:{site['password']}".encode()).decode()


def post(site, sql, form):
    request = urllib.request.Request(f"{site['http']}/v1/sql?format={form}", sql.encode(), {"Authorization": login(site)})
    return urllib.request.urlopen(request).read()


def relations(site):
    return [("tables", name) for name in site["tables"]] + [("topics", "orders")]


def canonical(value, kind):
    """Gives one form to the many in which engines return a value of a SQL type."""
    if value is None:
        return None
    if kind == "JSON":
        return json.loads(value, parse_float=decimal.Decimal) if isinstance(value, str) else value
    if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
        return leaves(value)
    if kind in ("FLOAT", "DOUBLE"):
        return float(value)
    if kind.startswith("DECIMAL") or kind.endswith(("INT", "INTEGER")):
        return decimal.Decimal(str(value))
    if kind.startswith("TIMESTAMP"):
        if isinstance(value, str):
            whole, _, fraction = value.removesuffix("Z").removesuffix(" UTC").partition(".")
            value = datetime.datetime.fromisoformat(f"{whole}.{fraction:0<6}")
        return value.replace(tzinfo=None)
    if kind == "TIME":
        return str(value).removesuffix(".000000")
    if kind == "UUID" and isinstance(value, bytes):
        return str(uuid.UUID(bytes=value))
    if kind == "BLOB" and not isinstance(value, str):
        return "".join(chr(b) if 32 <= b < 127 and b != 92 else f"\\x{b:02X}" for b in value)
    return value if kind == "BOOLEAN" else str(value)


def leaves(value):
    """Flattens a nested value, since a struct or a map may come as an object, as pairs, or as its values alone."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str):
        value = [value[1]]
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in leaves(item)]
    return [float(value) if isinstance(value, (int, float, decimal.Decimal)) else value]


def compare(site, relation, rows, where="true", without=()):
    """Checks rows, each a dict, against SQL's. It returns how many there are."""
    header, *lines = post(site, f'FROM {relation[0]}."{relation[1]}" WHERE {where}', "rows").splitlines()
    columns = json.loads(header)["columns"]
    wanted = [dict(zip([c["name"] for c in columns], json.loads(line, parse_float=decimal.Decimal))) for line in lines]
    kinds = {c["name"].lower(): c["type"] for c in columns if c["type"] not in without}

    def form(all_rows):
        formed = [{name.lower(): canonical(v, kinds[name.lower()]) for name, v in row.items() if name.lower() in kinds} for row in all_rows]
        return sorted(formed, key=lambda row: (row["_partition"], row["_offset"]))

    got, wanted = form(rows), form(wanted)
    assert len(got) == len(wanted), f"{site['name']} {relation}: {len(got)} rows; want {len(wanted)}"
    for a, b in zip(got, wanted):
        assert a == b, f"{site['name']} {relation}: " + str({k: (a.get(k, "absent"), v) for k, v in b.items() if a.get(k, "absent") != v})
    print(site["name"], *relation, where, len(got), "rows agree")
    return len(got)


def load_catalog(site):
    from pyiceberg.catalog import load_catalog

    s3 = site["s3"] and {
        "s3.endpoint": site["s3"]["AWS_ENDPOINT_URL_S3"],
        "s3.access-key-id": site["s3"]["AWS_ACCESS_KEY_ID"],
        "s3.secret-access-key": site["s3"]["AWS_SECRET_ACCESS_KEY"],
        "s3.region": "us-east-1",
    }
    uri = site["http"] + "/iceberg"
    account = {"credential": f"{site['user']}:{site['password']}", "oauth2-server-uri": uri + "/v1/oauth/tokens"}
    return load_catalog("penstock", type="rest", uri=uri, **account, **(s3 or {}))


def ids_by_file(table):
    """Reads each file of an Iceberg table's snapshot. How many there are depends on how far merging has got."""
    import pyarrow.parquet

    files = {}
    for task in table.scan().plan_files():
        with table.io.new_input(task.file.file_path).open() as stored:
            files[task.file.file_path] = set(pyarrow.parquet.read_table(stored, columns=["id"])["id"].to_pylist())
    return files


def holding(files, rows):
    """Returns the files that have any of these rows, which are all that an engine should open to find them."""
    ids = {row["id"] for row in rows}
    return {path for path, held in files.items() if held & ids}
