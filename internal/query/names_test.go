package query

import "testing"

func TestNames(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"Orders", "orders", "shop.v1-clicks", "Logins"} {
		f.Append(f.Topic(name, 1, "table.format=json"), 0, messages(`{"name":"`+name+`"}`)...)
	}
	f.Topic("plain", 1)
	f.Topic("logins", 1)

	f.expect("SELECT name FROM Orders", `"Orders"`)
	f.expect("SELECT orders.name FROM TABLES.orders", `"orders"`)
	f.expect("SELECT a.name, b.name FROM Orders a, orders b", `"Orders","orders"`)
	f.expect("SELECT _value->>'name' FROM topics.orders UNION ALL SELECT _value->>'name' FROM topics.Orders", `"orders" "Orders"`)
	f.expect(`SELECT name FROM "SHOP.v1-clicks"`, `"shop.v1-clicks"`)
	f.expect("WITH orders AS (SELECT name || '!' AS name FROM orders) FROM orders", `"orders!"`)

	f.expectError("FROM ORDERS", ErrInvalid, "one of Orders, orders")
	f.expectError("FROM plain", ErrUnknownTable, "penstock topic alter plain -c table.format=json")
	f.expectError("FROM logins", ErrUnknownTable, "penstock topic alter logins ")
	f.expectError("FROM missing", ErrUnknownTable, "there is no table missing")
	f.expectError("FROM topics.missing", ErrUnknownTable, "there is no topic missing")
	f.expectError("FROM topics.shop.v1", ErrUnknownTable, `topics."shop.v1"`)
}

func TestListings(t *testing.T) {
	f := newFixture(t)
	f.expect("SHOW TABLES", "")
	f.Append(f.Topic("a", 1, "table.format=json"), 0, messages(`{"n":1}`)...)
	f.Topic("b", 1)
	const all = `"tables","a" "topics","a" "topics","b"`
	f.expect("SHOW TABLES", all)
	f.expect("SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL", all)
	f.expect("SELECT n, (SELECT count(*) FROM information_schema.tables) FROM a", "1,3")
	f.expect("SELECT data_type FROM information_schema.columns WHERE column_name = 'n'", `"BIGINT"`)
}

func TestATableIsItsFilesAndItsTail(t *testing.T) {
	f := newFixture(t)
	prices := f.Topic("prices", 2, "table.format=json")
	f.expect("SELECT count(*) FROM prices", "0")
	f.Append(prices, 0, messages(`{"price":10}`)...)
	f.expect("SELECT price, typeof(price) FROM prices", `10,"BIGINT"`)
	f.Append(prices, 1, messages(`{"price":0.25,"tags":["a"],"items":[{"id":1}]}`)...)
	f.expect("SELECT price FROM prices ORDER BY 1", "0.25 10")
	f.Append(prices, 0, messages(`{"price":"n/a","tags":["b",null],"items":[{}]}`)...)
	f.expect("SELECT price, tags, items, _extra FROM prices ORDER BY 1",
		`0.25,["a"],[{"id":1}],null 10,null,null,null null,["b",null],[{}],{"price":"n/a"}`)
	f.expect("SELECT count(*) FROM prices JOIN topics.prices USING (_partition, _offset, _timestamp)", "3")
}
