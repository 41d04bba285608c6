import json

from adbc_driver_postgresql import dbapi

from expected import SITES, compare, relations

for site in SITES:
    with dbapi.connect(f"postgresql://{site['user']}:{site['password']}@{site['pg']}/penstock") as connection, connection.cursor() as cursor:
        for relation in relations(site):
            cursor.execute("SELECT * FROM {}.{}".format(*relation))
            rows = cursor.fetch_arrow_table().to_pylist()
            for row in rows:  # this driver leaves the types that it does not know as their bytes
                for name in row.keys() & {"_extra", "st", "_headers"}:
                    row[name] = row[name] and json.loads(row[name])
            compare(site, relation, rows)
        assert connection.adbc_get_table_schema("orders").field("total").type == "double"
        listed = connection.adbc_get_objects(depth="tables").read_all().to_pylist()
        assert "orders" in str(listed), listed
