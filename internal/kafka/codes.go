package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/topic"
)

// errorCode pairs one of our errors with Kafka's.
type errorCode struct {
	err  error
	code *kerr.Error
}

// errorCodes is searched in order, so a cause comes before what wraps it.
var errorCodes = slices.Concat(txnCodes, groupCodes, []errorCode{
	{topic.ErrUnknown, kerr.UnknownTopicOrPartition},
	{topic.ErrExists, kerr.TopicAlreadyExists},
	{topic.ErrInvalidName, kerr.InvalidTopicException},
	{topic.ErrInvalidConfig, kerr.InvalidConfig},
	{topic.ErrInvalidPartitions, kerr.InvalidPartitions},
	{topic.ErrInvalidReplicationFactor, kerr.InvalidReplicationFactor},

	{auth.ErrLogin, kerr.SaslAuthenticationFailed},
	{auth.ErrInvalidUser, kerr.UnacceptableCredential},
	{auth.ErrNoCredential, kerr.ResourceNotFound},
	{acl.ErrInvalid, kerr.InvalidRequest},

	{batch.ErrTooLarge, kerr.MessageTooLarge},
	{batch.ErrCorrupt, kerr.CorruptMessage},
	{batch.ErrInvalid, kerr.InvalidRecord},
	{batch.ErrTimestamp, kerr.InvalidTimestamp},
	{log.ErrTransactionState, kerr.InvalidTxnState},

	{log.ErrOffsetOutOfRange, kerr.OffsetOutOfRange},
	{log.ErrOutOfOrder, kerr.OutOfOrderSequenceNumber},
	{log.ErrStaleEpoch, kerr.InvalidProducerEpoch},
	{log.ErrClosed, kerr.NotLeaderForPartition},

	// Clients take a timeout, and only a timeout, to mean that the write may have happened.
	{files.ErrOutcomeUnknown, kerr.RequestTimedOut},
	{log.ErrStorage, kerr.KafkaStorageError},
	{store.ErrFull, kerr.KafkaStorageError},
	{codec.ErrDamaged, kerr.KafkaStorageError},
	{codec.ErrFormatTooNew, kerr.KafkaStorageError},
	{catalog.ErrUnavailable, kerr.RequestTimedOut},
	{catalog.ErrConflict, kerr.RequestTimedOut},
	{context.Canceled, kerr.RequestTimedOut},
	{context.DeadlineExceeded, kerr.RequestTimedOut},
})

// wireCode returns Kafka's code for an error.
func wireCode(err error) int16 {
	if err == nil {
		return 0
	}
	if coded, ok := errors.AsType[*kerr.Error](err); ok {
		return coded.Code
	}
	if denied, ok := deniedCode(err); ok {
		return denied.Code
	}
	for _, known := range errorCodes {
		if errors.Is(err, known.err) {
			return known.code.Code
		}
	}
	return kerr.UnknownServerError.Code
}

// maxMessageBytes keeps a message that quotes its request within a protocol string.
const maxMessageBytes = 4096

// wireMessage returns the text that goes with wireCode.
func wireMessage(err error) *string {
	if err == nil {
		return nil
	}
	message := err.Error()
	return new(message[:min(len(message), maxMessageBytes)])
}
