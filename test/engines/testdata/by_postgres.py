import asyncio
import decimal
import json

import asyncpg
import pandas
import psycopg
import sqlalchemy

from expected import SITES, compare, relations


def by_psycopg(site, url):
    postgres = psycopg.connect(url, row_factory=psycopg.rows.dict_row)
    for relation in relations(site):
        compare(site, relation, postgres.execute("FROM {}.{}".format(*relation)).fetchall())

    postgres.cursor().executemany("INSERT INTO topics.stock (_key, count) VALUES (%s, %s)", [("rye", 7), ("oat", 8)])
    postgres.commit()
    assert postgres.execute("SELECT count FROM stock WHERE _key = %s", ["oat"]).fetchall() == [{"count": 8}]

    lists = [[1, 2], [0.5], [True, None], [decimal.Decimal("1.23456")], ["a"]]
    postgres.execute("INSERT INTO topics.lists (i, f, b, d, s) VALUES (%s, %s, %s, %s, %s::TEXT[])", lists)
    postgres.execute("INSERT INTO topics.lists (i, f, b, d) VALUES (%s, %s, %s, %s)", lists[:4])
    postgres.commit()
    for row in postgres.execute("FROM topics.lists").fetchall():
        assert row["_value"].startswith('{"i":[1,2],"f":[0.5],"b":[true,null],"d":[1.23456]'), row


def by_sqlalchemy(site, url):
    engine, found = sqlalchemy.create_engine(url.replace("postgresql", "postgresql+psycopg", 1)), sqlalchemy.MetaData()
    found.reflect(engine)
    assert set(found.tables) == set(site["tables"])
    with engine.connect() as connection:
        for name, table in found.tables.items():
            compare(site, ("tables", name), connection.execute(table.select()).mappings())
    assert pandas.read_sql("orders", engine)["id"].max() == site["newest"]
    pandas.DataFrame({"_key": ["fig"], "count": [9]}).to_sql("stock", engine, schema="topics", if_exists="append", index=False)
    assert pandas.read_sql("SELECT count FROM stock WHERE _key = 'fig'", engine)["count"].tolist() == [9]


async def by_asyncpg(site, url):
    async with asyncpg.create_pool(url, min_size=1, max_size=1) as pool:
        for name in site["tables"]:
            rows = [dict(row) for row in await pool.fetch(f"FROM {name}")]
            compare(site, ("tables", name), [row | {"st": json.loads(row["st"])} if row.get("st") else row for row in rows])
        assert await pool.fetchval("SELECT list(id) FROM orders WHERE id = ANY($1::BIGINT[])", [-1, site["newest"]]) == [site["newest"]]


for site in SITES:
    url = f"postgresql://{site['user']}:{site['password']}@{site['pg']}/penstock"
    by_psycopg(site, url)
    by_sqlalchemy(site, url)
    asyncio.run(by_asyncpg(site, url))
