package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
)

const (
	// retryLimit is how long a request is retried: someone is waiting for the answer.
	retryLimit   = 4 * time.Second
	retryBackoff = 100 * time.Millisecond
)

// A connection reaches one server by both HTTP and Kafka's protocol.
type connection struct {
	api     *client.Client
	admin   *kadm.Client
	brokers []string
	login   login.Login
}

// connect asks the server for its Kafka addresses. The caller closes the connection.
func (a *app) connect(ctx context.Context) (*connection, error) {
	api, err := a.api()
	if err != nil {
		return nil, err
	}
	c := &connection{api: api, login: a.login}
	if c.brokers, err = api.Brokers(ctx); err != nil {
		return nil, err
	}
	kafka, err := c.newKafkaClient()
	if err != nil {
		return nil, err
	}
	if err := kafka.Ping(ctx); err != nil {
		kafka.Close()
		if errors.Is(err, kerr.SaslAuthenticationFailed) {
			return nil, fmt.Errorf("log in to %s (a user may have a password for only one --sasl): %w", c.brokers[0], err)
		}
		return nil, fmt.Errorf("the server names %s as its Kafka address, which does not answer (see its --advertise): %w", c.brokers[0], err)
	}
	c.admin = kadm.NewClient(kafka)
	return c, nil
}

func (c *connection) close() { c.admin.Close() }

func (c *connection) newKafkaClient(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(slices.Concat(opts, c.login.KafkaOptions()),
		kgo.SeedBrokers(c.brokers...),
		kgo.ClientID("penstock-cli"),
		kgo.DisableClientMetrics(),
		kgo.DialTimeout(retryLimit),
		kgo.RetryTimeout(retryLimit),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return time.Duration(min(tries, 10)) * retryBackoff }),
		kgo.MetadataMinAge(10*time.Millisecond),
	)...)
}

// connected makes a command's RunE of a function that needs a connection.
func (a *app) connected(run func(ctx context.Context, c *connection, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer c.close()
		return run(cmd.Context(), c, args)
	}
}

// topicError explains a failed request about a topic, in the broker's words if it gave any.
func topicError(name string, err error, message string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.UnknownTopicID):
		return fmt.Errorf("there is no topic %q: `penstock topic list` shows those there are", name)
	case errors.Is(err, kerr.TopicAlreadyExists):
		return fmt.Errorf("topic %s already exists", name)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("not authorised for topic %s: an administrator can allow that with `penstock acl allow`", name)
	case message != "":
		return errors.New(message)
	case errors.Is(err, kerr.InvalidTopicException):
		return fmt.Errorf("%q is not a topic's name, which has only letters, digits, '.', '_' and '-'", name)
	}
	return fmt.Errorf("topic %s: %w", name, err)
}

// topic fails if there is no such topic.
func (c *connection) topic(ctx context.Context, name string) (kadm.TopicDetail, error) {
	topics, err := c.admin.ListTopicsWithInternal(ctx, name)
	if err == nil {
		err = topics[name].Err
	}
	return topics[name], topicError(name, err, "")
}

// topicConfigs returns all of a topic's configs, defaults included. Its error is Kafka's own.
func (c *connection) topicConfigs(ctx context.Context, name string) ([]kadm.Config, error) {
	described, err := c.admin.DescribeTopicConfigs(ctx, name)
	if err != nil {
		return nil, err
	}
	topic, err := described.On(name, nil)
	if err != nil {
		return nil, err
	}
	return topic.Configs, topic.Err
}

func configValue(configs []kadm.Config, key string) string {
	for _, config := range configs {
		if config.Key == key {
			return config.MaybeValue()
		}
	}
	return ""
}

// tablesByTopic returns the names of each topic's tables.
func (c *connection) tablesByTopic(ctx context.Context) (map[string][]string, error) {
	tables, err := c.api.Tables(ctx)
	names := map[string][]string{}
	for _, t := range tables {
		names[t.Topic] = append(names[t.Topic], t.Name)
	}
	return names, err
}
