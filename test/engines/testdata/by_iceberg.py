from pyiceberg.exceptions import ForbiddenError
from pyiceberg.table import StaticTable

from expected import SITES, compare, holding, ids_by_file, load_catalog, relations

for site in SITES:
    catalog = load_catalog(site)
    assert catalog.list_namespaces() == [("tables",), ("topics",)]
    assert catalog.list_tables("tables") == sorted(("tables", name) for name in site["tables"])
    assert catalog.table_exists("topics.orders") and not catalog.table_exists("tables.none")
    for relation in relations(site):
        compare(site, relation, catalog.load_table(relation).scan().to_arrow().to_pylist())

    orders = catalog.load_table("tables.orders")
    assert orders.scan().to_pandas()["id"].max() == site["newest"]
    assert [orders.schema().find_column_name(f.source_id) for f in orders.sort_order().fields] == ["id", "_partition", "_offset"]
    assert orders.inspect.entries().num_rows == len(orders.scan().plan_files())
    files = ids_by_file(orders)
    for where in ["placed >= '2025-03-04T00:00:00+00:00'", "shop = 'shop 1'", f"id = {site['newest']}"]:
        scan = orders.scan(row_filter=where)
        rows = scan.to_arrow().to_pylist()
        assert compare(site, ("tables", "orders"), rows, where) > 0
        planned = {task.file.file_path for task in scan.plan_files()}
        assert planned == holding(files, rows) < files.keys(), (where, planned, files)
    for where in ["x = 0", "d = -1.5", "dt = '2025-03-01'", "b IS NULL", "ts < '1970-01-01T00:00:00'", "u64 > 1", "\"Odd name\" = ''", "\"Odd name\" = 'a/b c'"]:
        assert compare(site, ("tables", "kinds"), catalog.load_table("tables.kinds").scan(row_filter=where).to_arrow().to_pylist(), where) == 1

    first = orders.scan(snapshot_id=orders.snapshots()[0].snapshot_id).to_arrow()
    assert first.num_rows == 40 and str(first["total"].type) == "int64" and "gone" in first.column_names
    assert StaticTable.from_metadata(orders.metadata_location, catalog.properties).current_snapshot() == orders.current_snapshot()
    try:
        catalog.drop_table("tables.orders")
        raise AssertionError("a table was dropped")
    except ForbiddenError as refusal:
        assert "read-only" in str(refusal)
