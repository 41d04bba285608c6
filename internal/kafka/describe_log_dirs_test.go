package kafka

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
)

func TestDescribeLogDirs(t *testing.T) {
	type (
		described = kmsg.DescribeLogDirsResponseDirTopic
		partition = kmsg.DescribeLogDirsResponseDirTopicPartition
	)
	b := startBroker(t)
	conn := b.dial()
	b.Env.Topic("empty", 2)
	full := b.Env.Topic("full", 1)
	b.Env.Append(full, 0, batch.Record{Timestamp: time.Now().UnixMilli()})
	size := check.Must(b.Env.Log.Bounds(t.Context(), log.Partition{Topic: full.ID})).Bytes
	check.Equal(t, "the log has bytes", size > 0, true)

	upToVersion(t, 5, func(t *testing.T, version int16, _ string) {
		describe := func(topics []kmsg.DescribeLogDirsRequestTopic) kmsg.DescribeLogDirsResponseDir {
			return call[*kmsg.DescribeLogDirsResponse](conn, &kmsg.DescribeLogDirsRequest{Version: version, Topics: topics}).Dirs[0]
		}
		dir := describe(nil)
		hasCode(t, "the store", dir.ErrorCode, nil)
		check.Equal(t, "its name", dir.Dir, b.Env.Store.String())
		check.Equal(t, "has its capacity", dir.TotalBytes > 0 && dir.UsableBytes > 0, version >= 4)
		check.Same(t, "a null list", dir.Topics, []described{
			{Topic: "empty", Partitions: []partition{{Partition: 0}, {Partition: 1}}},
			{Topic: "full", Partitions: []partition{{Size: size}}},
		})
		check.Equal(t, "an empty list", len(describe([]kmsg.DescribeLogDirsRequestTopic{}).Topics), 0)
		named := []kmsg.DescribeLogDirsRequestTopic{{Topic: "empty", Partitions: []int32{1, 2}}, {Topic: "absent", Partitions: []int32{0}}}
		check.Same(t, "named partitions", describe(named).Topics, []described{{Topic: "empty", Partitions: []partition{{Partition: 1}}}})
	})
}
