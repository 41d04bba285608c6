package kafka

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func configsOf(conn *rawConn, kind kmsg.ConfigResourceType, name string) map[string]string {
	configs := map[string]string{}
	req := &kmsg.DescribeConfigsRequest{Version: 4, Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kind, ResourceName: name}}}
	for _, c := range call[*kmsg.DescribeConfigsResponse](conn, req).Resources[0].Configs {
		configs[c.Name] = *c.Value
	}
	return configs
}

func TestABrokersConfigsAreWhatItDoes(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("read", 1)
	conn := b.dial()
	configs := configsOf(conn, kmsg.ConfigResourceTypeBroker, "1")
	number := func(name string) int { return check.Must(strconv.Atoi(configs[name])) }
	check.Equal(t, "address", configs["advertised.listeners"], "PLAINTEXT://"+b.Addr)
	check.Equal(t, "retention in hours", number("log.retention.hours")*3_600_000, number("log.retention.ms"))
	check.Same(t, "loggers", configsOf(conn, kmsg.ConfigResourceTypeBrokerLogger, "1"), map[string]string{"root": "INFO"})

	least, most := number("group.min.session.timeout.ms"), number("group.max.session.timeout.ms")
	for timeout, want := range map[int]error{least - 1: kerr.InvalidSessionTimeout, least: nil, most: nil, most + 1: kerr.InvalidSessionTimeout} {
		req := joinRequest(3, strconv.Itoa(timeout))
		req.SessionTimeoutMillis = int32(timeout)
		hasCode(t, "joining", call[*kmsg.JoinGroupResponse](conn, req).ErrorCode, want)
	}
	for over, want := range []error{nil, kerr.OffsetMetadataTooLarge} {
		req := commitRequest(8, "g", "read", 0, 7)
		req.Topics[0].Partitions[0].Metadata = new(strings.Repeat("x", number("offset.metadata.max.bytes")+over))
		hasCode(t, "committing", commitCode(conn, req), want)
	}
}

func TestListConfigResources(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("t", 1)
	conn := b.dial()
	list := func(version int16, types ...int8) (listed string) {
		resp := call[*kmsg.ListConfigResourcesResponse](conn, &kmsg.ListConfigResourcesRequest{Version: version, ResourceTypes: types})
		for _, r := range resp.ConfigResources {
			listed += fmt.Sprintf("%d:%s ", r.Type, r.Name)
		}
		return listed + strconv.Itoa(int(resp.ErrorCode))
	}
	check.Equal(t, "subscriptions to metrics", list(0), "0")
	check.Equal(t, "everything", list(1), "2:t 4:1 8:1 0")
	check.Equal(t, "topics and groups", list(1, 32, 2), "2:t 0")
	check.Equal(t, "an unknown type", list(1, 3), "35")
}
