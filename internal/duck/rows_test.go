package duck

import (
	"encoding/json"
	"errors"
	"testing"
)

func TestValuesAreRendered(t *testing.T) {
	s := open(t.Context(), t, testLimits)
	for _, tc := range []struct{ sql, want string }{
		{`NULL, true, -5::TINYINT, 9007199254740993, 18446744073709551615::UBIGINT`, `null,true,-5,9007199254740993,18446744073709551615`},
		{`-170141183460469231731687303715884105727, -1::HUGEINT`, `-170141183460469231731687303715884105727,-1`},
		{`340282366920938463463374607431768211455::UHUGEINT`, `340282366920938463463374607431768211455`},
		{`'-1234567890123456789012345678901234567890123'::BIGNUM, 0::BIGNUM`, `-1234567890123456789012345678901234567890123,0`},
		{`1.50, -0.005, 12345678901234567890.123456789, 0.0`, `1.50,-0.005,12345678901234567890.123456789,0.0`},
		{`0.1::FLOAT, 1e21, 1e-7, 1e15, 'nan'::DOUBLE, '-inf'::FLOAT`, `0.1,1e+21,1e-07,1000000000000000,"NaN","-Infinity"`},
		{`'a"\' || chr(10) || chr(1) || 'é<', ''`, `"a\"\\\n\u0001é<",""`},
		{`e'{ "a":\n[1.50, 12345678901234567890] }'::JSON, '[NaN]'::JSON, ['{}'::JSON]`, `{"a":[1.50,12345678901234567890]},"[NaN]",[{}]`},
		{`'a\xFF\x5C'::BLOB, '0101101011'::BIT, 'b'::ENUM('a', 'b')`, `"a\\xFF\\x5C","0101101011","b"`},
		{`'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'::UUID`, `"f81d4fae-7dec-11d0-a765-00a0c91e6bf6"`},
		{`TIMESTAMPTZ '2025-03-01 12:00:00.5+02', TIMESTAMP '1969-12-31 23:59:59.25'`, `"2025-03-01T10:00:00.5Z","1969-12-31T23:59:59.25Z"`},
		{`'2025-03-01 00:00:00.123456789'::TIMESTAMP_NS, 'infinity'::TIMESTAMP_S`, `"2025-03-01T00:00:00.123456789Z","infinity"`},
		{`DATE '2025-03-01', TIME '24:00:00', TIMETZ '10:00:00.5-03:30'`, `"2025-03-01","24:00:00","10:00:00.5-03:30"`},
		{`INTERVAL '14 months 1 day', INTERVAL '-90 minutes', INTERVAL 0 DAY`, `"1 year 2 months 1 day","-01:30:00","00:00:00"`},
		{`[[1, NULL], [], NULL], [1, 2]::INT[2], {a: 'x', b: {c: NULL}}, (1, 'a')`, `[[1,null],[],null],[1,2],{"a":"x","b":{"c":null}},[1,"a"]`},
		{`MAP {1: 'a', 2: NULL}, MAP {'"': 1}, 'x'::UNION(n INT, s VARCHAR)`, `{"1":"a","2":null},{"\"":1},"x"`},
	} {
		expect(t, s, "SELECT "+tc.sql, tc.want)
	}
}

func TestEveryTypeGivesValidJSON(t *testing.T) {
	rows, err := open(t.Context(), t, testLimits).Query("FROM test_all_types()")
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	count := 0
	for ; rows.Next(); count++ {
		for i, column := range rows.Columns() {
			if text := rows.AppendJSON(nil, i); !json.Valid(text) || column.Type == "" {
				t.Errorf("%v gave %s", column, text)
			}
		}
	}
	if count != 3 || rows.Err() != nil {
		t.Errorf("read %d rows, %v; want the least, the greatest and NULL", count, rows.Err())
	}
}

func TestVariantAsksForACast(t *testing.T) {
	if _, err := run(open(t.Context(), t, testLimits), "SELECT [1::VARIANT]"); !errors.Is(err, ErrStatement) {
		t.Errorf("got %v", err)
	}
}
