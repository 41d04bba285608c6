import base64
import json
import sys
import time
import urllib.request

from expected import SITES, compare, holding, ids_by_file, load_catalog, post, relations

# Trino says that it has started some seconds before its scheduler learns that its one node has the catalogs.
ANNOUNCED_BY = time.monotonic() + 60


def run(sql):
    """Returns the rows of a statement, and Trino's statistics for it."""
    url, body, rows = sys.argv[1] + "/v1/statement", sql.encode(), []
    while url:
        request = urllib.request.Request(url, body, {"X-Trino-User": "test", "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME"})
        page = json.load(urllib.request.urlopen(request))
        if "error" in page:
            if page["error"]["errorName"] == "NO_NODES_AVAILABLE" and time.monotonic() < ANNOUNCED_BY:
                time.sleep(0.5)
                return run(sql)
            raise RuntimeError(f"{sql}: {page['error']['message']}")
        for row in page.get("data", []):
            rows.append({c["name"]: base64.b64decode(v) if v and c["type"] == "varbinary" else v for c, v in zip(page["columns"], row)})
        url, body = page.get("nextUri"), None
    return rows, page["stats"]


for site in SITES:
    catalog = site["name"]
    assert {row["Table"] for row in run(f"SHOW TABLES FROM {catalog}.tables")[0]} == set(site["tables"])
    for relation in relations(site):
        compare(site, relation, run('SELECT * FROM {}.{}."{}"'.format(catalog, *relation))[0])

    orders = load_catalog(site).load_table("tables.orders")
    files, snapshot = ids_by_file(orders), f"{catalog}.tables.orders FOR VERSION AS OF {orders.current_snapshot().snapshot_id}"
    whole = run(f"SELECT * FROM {snapshot}")[1]["totalSplits"]  # one for each file, and some of Trino's own
    for where in ["placed >= TIMESTAMP '2025-03-04 00:00:00 UTC'", "shop = 'shop 1'", f"id = {site['newest']}"]:
        rows, stats = run(f"SELECT * FROM {snapshot} WHERE {where}")
        assert compare(site, ("tables", "orders"), rows, where) > 0
        assert whole - stats["totalSplits"] == len(files.keys() - holding(files, rows)) > 0, (where, stats["totalSplits"], whole, files)
    try:
        run(f"DROP TABLE {catalog}.tables.empty")
        raise AssertionError("a table was dropped")
    except RuntimeError as refusal:
        print(refusal)

by_kafka = run("SELECT _partition_id AS p, _partition_offset AS o, _message AS m FROM kafka.default.orders ORDER BY 1, 2")[0]
by_sql = post(SITES[0], "SELECT _partition AS p, _offset AS o, _value AS m FROM topics.orders ORDER BY 1, 2", "jsonl")
assert by_kafka == [json.loads(line) for line in by_sql.splitlines()] and len(by_kafka) == SITES[0]["newest"]
print(len(by_kafka), "messages agree through Kafka's connector")
