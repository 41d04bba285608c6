// Package wire has the JSON bodies of the HTTP API, for its server and its client alike.
package wire

// Cluster is the body of GET /v1/cluster.
type Cluster struct {
	ID      string   `json:"id"`
	Version string   `json:"version"`
	Brokers []Broker `json:"brokers"`
	// Away are the brokers that get no traffic.
	Away []Broker `json:"away,omitempty"`
}

// Broker is a broker's addresses and load.
type Broker struct {
	ID        int32             `json:"id"`
	Kafka     string            `json:"kafka"`
	Listeners map[string]string `json:"listeners,omitempty"`
	HTTP      string            `json:"http"`
	Rack      string            `json:"rack,omitempty"`
	Version   string            `json:"version"`
	State     string            `json:"state"`

	Connections       int64 `json:"connections"`
	InBytesPerSecond  int64 `json:"inBytesPerSecond"`
	OutBytesPerSecond int64 `json:"outBytesPerSecond"`
	TailBytes         int64 `json:"tailBytes"`
	UpkeepLagMs       int64 `json:"upkeepLagMs"`
}
