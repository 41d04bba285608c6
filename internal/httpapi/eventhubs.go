package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/cloudevent"
)

// These routes are those by which Azure Event Hubs takes events.

const hubBatchType = "application/vnd.microsoft.servicebus.json"

// hubRoutes begin with any topic's name, so they have a mux of their own.
var hubRoutes = []route{
	{http.MethodPost, "/{topic}/messages", topicWriters, (*api).publishToHub},
	{http.MethodPost, "/{topic}/partitions/{partition}/messages", topicWriters, (*api).publishToHub},
	{http.MethodPost, "/{topic}/publishers/{publisher}/messages", topicWriters, (*api).publishToHub},
}

// isForHub tells those from routes such as /v1/tables/messages.
func isForHub(path string) bool {
	before, found := strings.CutSuffix(path, "/messages")
	_, rest, more := strings.Cut(strings.TrimPrefix(before, "/"), "/")
	return found && (!more || strings.HasPrefix(rest, "partitions/") || strings.HasPrefix(rest, "publishers/"))
}

// transportHeaders are about the request or its sender's login, and not the event.
var (
	transportHeaders = []string{
		"Authorization", "Brokerproperties", "Cache-Control", "Connection", "Cookie", "Date", "Dnt", "Expect", "Forwarded", "Keep-Alive",
		"Origin", "Pragma", "Referer", "Te", "Trailer", "Upgrade", "User-Agent", "Via", "X-Real-Ip",
	}
	transportPrefixes = []string{"Accept", "Content-", "If-", "Proxy-", "Sec-", "X-Forwarded-", "X-Ms-"}
)

type properties = map[string]json.RawMessage

// hubEvent is an item of a batch.
type hubEvent struct {
	Body             json.RawMessage
	UserProperties   properties
	BrokerProperties properties
}

func (a *api) publishToHub(w http.ResponseWriter, r *http.Request) error {
	if _, err := a.publish(w, r, r.PathValue("partition"), parseHubEvents); err != nil {
		return err
	}
	w.WriteHeader(http.StatusCreated)
	return nil
}

// parseHubEvents gives each event of a batch the request's properties, under its own.
func parseHubEvents(r *http.Request, body []byte, now time.Time) ([]batch.Record, error) {
	shared, publisher := batch.Record{Timestamp: now.UnixMilli(), Headers: customHeaders(r.Header)}, r.PathValue("publisher")
	if publisher != "" {
		shared.Key = []byte(publisher)
	}
	var broker properties
	if text := r.Header.Get("Brokerproperties"); text != "" && json.Unmarshal([]byte(text), &broker) != nil {
		return nil, errors.New(`the header BrokerProperties must be a JSON object, such as {"PartitionKey": "a"}`)
	}
	if err := addProperties(&shared, broker, publisher); err != nil {
		return nil, err
	}
	if mediaType(r) != hubBatchType {
		shared.Value = body
		return []batch.Record{shared}, nil
	}
	return parseArray(body, func(e hubEvent) (batch.Record, error) {
		record := shared
		if e.Body == nil {
			return record, errors.New("it has no Body")
		}
		record.Value, record.Headers = bytesOf(e.Body), appendHeaders(slices.Clip(record.Headers), e.UserProperties)
		err := addProperties(&record, e.BrokerProperties, publisher)
		return record, err
	})
}

// addProperties takes the key from a BrokerProperties, and keeps the rest as headers.
func addProperties(to *batch.Record, broker properties, publisher string) error {
	for name, value := range broker {
		if !strings.EqualFold(name, "PartitionKey") {
			continue
		}
		if delete(broker, name); string(value) == "null" {
			continue
		}
		if to.Key = bytesOf(value); publisher != "" && string(to.Key) != publisher {
			return fmt.Errorf("a publisher's name is its events' key, so the PartitionKey cannot be %.100s", value)
		}
	}
	to.Headers = appendHeaders(to.Headers, broker)
	return nil
}

func appendHeaders(to []batch.Header, from properties) []batch.Header {
	for _, name := range slices.Sorted(maps.Keys(from)) {
		to = append(to, batch.Header{Key: []byte(name), Value: bytesOf(from[name])})
	}
	return to
}

func bytesOf(value json.RawMessage) []byte {
	if string(value) == "null" {
		return nil
	}
	return []byte(cloudevent.Text(value))
}

// customHeaders has their names in lower case, as HTTP/2 would, and text without the quotes that Event Hubs asks for.
func customHeaders(all http.Header) (custom []batch.Header) {
	for name, values := range all {
		if slices.Contains(transportHeaders, name) || slices.ContainsFunc(transportPrefixes, func(p string) bool { return strings.HasPrefix(name, p) }) {
			continue
		}
		for _, value := range values {
			custom = append(custom, batch.Header{Key: []byte(strings.ToLower(name)), Value: []byte(cloudevent.Text([]byte(value)))})
		}
	}
	slices.SortStableFunc(custom, func(a, b batch.Header) int { return bytes.Compare(a.Key, b.Key) })
	return custom
}
