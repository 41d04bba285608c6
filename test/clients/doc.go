// Package clients holds tests that run unmodified Kafka clients against a whole
// server: franz-go, sarama, kafka-go, and librdkafka by way of kcat.
package clients
