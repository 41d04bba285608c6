// Penstock is a Kafka-compatible broker whose topics are SQL tables, and its command-line client.
package main

import (
	"os"

	"github.com/penstock-io/penstock/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
