package expand

import (
	"fmt"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

func orders() (messages []*column.Message) {
	for i := range 4096 {
		messages = append(messages, &column.Message{Value: fmt.Appendf(nil,
			`{"id":%d,"at":"2031-05-06T12:00:%02dZ","user":{"id":%d,"city":"Lisbon","plan":"free"},"price":%d.25,"paid":true,"tags":["a","b"],"url":"/shop/items/%[1]d"}`,
			i, i%60, i*7, i%500)})
	}
	return messages
}

func BenchmarkRows(b *testing.B) {
	messages := orders()
	for name, schema := range map[string]column.Schema{
		"inferred": infer(column.Schema{}, string(messages[0].Value)),
		"declared": declare("id BIGINT, at TIMESTAMPTZ, user STRUCT(id BIGINT, city TEXT, plan TEXT), price DECIMAL(9,2), paid BOOL, tags TEXT[], url TEXT"),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(messages[1000].Value)))
			for _, err := range (Format{}).Batches(b.Context(), schema, schema.Columns(), func(yield func(*column.Message, error) bool) {
				for i := 0; i < b.N && yield(messages[i%len(messages)], nil); i++ {
				}
			}) {
				check.OK(b, err)
			}
		})
	}
}
