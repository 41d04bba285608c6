# Tools are built into bin/ at these versions, which keeps them out of go.mod.
GOLANGCI_LINT_VERSION := v2.12.2
GOTESTSUM_VERSION     := v1.13.0
NFPM_VERSION          := v2.48.0
TYPESCRIPT_VERSION    := 5.9.3

GOLANGCI_LINT ?= bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
GOTESTSUM     ?= bin/gotestsum-$(GOTESTSUM_VERSION)/gotestsum
NFPM          ?= bin/nfpm-$(NFPM_VERSION)/nfpm

# The packages in which goroutines share state.
CONCURRENT := auth buffer catalog cluster files group httpapi ingest kafka log pipeline/engine query store table topic txn

# This test runs servers whose timeouts assume that they have the machine.
ALONE := /test/cluster

ENGINES_DIR ?= $(CURDIR)/bin/engines
ENGINES     := $(ENGINES_DIR)/python $(ENGINES_DIR)/adbc $(ENGINES_DIR)/trino

.PHONY: build run demo cluster test engines race lint types dist

# Build ./penstock.
build:
	go build -o penstock ./cmd/penstock

# Start a broker. Pass flags as in: make run ARGS='--data /tmp/penstock'
run: build
	./penstock serve $(ARGS)

# Start a broker that feeds itself the events of a generated shop.
demo: build
	./penstock serve --demo $(ARGS)

# Start PostgreSQL, MinIO and three brokers on loopback, until Ctrl-C.
cluster: build
	@scripts/cluster $(ARGS)

# Run every test. The summary names each one that was skipped, and why.
test: $(GOTESTSUM)
	$(GOTESTSUM) --format-hide-empty-pkg -- $$(go list ./... | grep -v $(ALONE))
	$(GOTESTSUM) -- .$(ALONE)

# Check Python, Trino and Spark against a broker. It needs Java 17, and micromamba to install them into bin/ (about 3 GB).
engines: $(GOTESTSUM) $(ENGINES)
	PENSTOCK_TEST_ENGINES='$(ENGINES_DIR)' $(GOTESTSUM) -- -tags engines -count 1 ./test/engines

# Run the tests of the concurrent packages under the race detector. `make test` has vetted them.
race: $(GOTESTSUM)
	$(GOTESTSUM) --format-hide-empty-pkg -- -race -vet=off $(CONCURRENT:%=./internal/%/...)

# Check all code, tests included. Cached findings name files by their full paths, so clones cannot share a cache.
lint: $(GOLANGCI_LINT)
	GOLANGCI_LINT_CACHE='$(CURDIR)/bin/lint-cache' $(GOLANGCI_LINT) run ./...

# Check the types of the console's JavaScript. Only this needs Node.js.
types:
	npx --yes --package typescript@$(TYPESCRIPT_VERSION) tsc --project internal/console

# Build a tarball, a .deb and an .rpm into dist/.
dist: $(NFPM)
	go build -buildvcs=auto -o penstock ./cmd/penstock
	scripts/dist $(NFPM)

bin/nfpm-%/nfpm:
	GOBIN='$(CURDIR)/$(@D)' go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$*

bin/golangci-lint-%/golangci-lint:
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

bin/gotestsum-%/gotestsum:
	GOBIN='$(CURDIR)/$(@D)' go install gotest.tools/gotestsum@$*

$(ENGINES_DIR)/trino:
	micromamba create --yes --quiet --prefix '$@' --channel conda-forge --no-deps trino-server=434

$(ENGINES_DIR)/%: test/engines/environments/%.yml
	rm -rf '$@'
	micromamba create --yes --quiet --prefix '$@' --file $<
