package trigger

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/penstock-io/penstock/internal/cloudevent"
	"github.com/penstock-io/penstock/internal/follow"
)

// maxAnswerBytes is how much of an answer is read, so that its connection can be used again.
const maxAnswerBytes = 64 << 10

// errRejected is an answer that sending the same again would not change.
var errRejected = errors.New("rejected")

// newClient uses no proxy and follows no redirect, so a request goes only where the allow-list says.
func newClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: maxLanes, IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type request struct {
	id, contentType string
	body            []byte
}

func (l *lane) newRequest(events []follow.Event) (r request, err error) {
	all := make([]map[string]any, len(events))
	for i, e := range events {
		all[i] = cloudevent.Of(e.Record, cloudevent.Attributes{
			"id": fmt.Sprintf("%s-%d-%d", l.TopicID, e.Partition, e.Offset), "source": "/topics/" + l.Topic, "type": "io.penstock.record",
			"partition": fmt.Sprint(e.Partition), "offset": fmt.Sprint(e.Offset), // as text, since CloudEvents' integers have 32 bits
		})
	}
	r.id = fmt.Sprintf("%s-%d-%d-%d", l.ID, events[0].Partition, events[0].Offset, events[len(events)-1].Offset)
	if r.contentType = cloudevent.ContentType; l.Batch == 0 {
		r.body, err = json.Marshal(all[0])
	} else {
		r.contentType = cloudevent.BatchContentType
		r.body, err = json.Marshal(all)
	}
	return r, err
}

// post makes one attempt, signed as Standard Webhooks has it.
func (l *lane) post(ctx context.Context, r request) error {
	ctx, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, l.URL, bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	now, signature := strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, l.Secret)
	signature.Write([]byte(r.id + "." + now + "."))
	signature.Write(r.body)
	req.Header = http.Header{
		"Content-Type": {r.contentType}, "User-Agent": {"Penstock"}, "Webhook-Id": {r.id}, "Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(signature.Sum(nil))},
	}
	resp, err := l.triggers.client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // the URL may hold a key, and dead letters have more readers than triggers
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(resp.Body, maxAnswerBytes))
	switch status := resp.StatusCode; {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return fmt.Errorf("status %d, and redirects are not followed", status)
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w with status %d", errRejected, status)
	default:
		return fmt.Errorf("status %d", status)
	}
}
