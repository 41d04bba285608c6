version: "2"

run:
  tests: true
  build-tags: [engines, duckdb_arrow]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/penstock-io/penstock]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - intrange
    - makezero
    - mirror
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets:
      - std-error-handling # Close, Print and the like; a write that matters is followed by a checked Sync

  settings:
    errcheck:
      exclude-functions:
        - crypto/rand.Read # never fails
    gocognit:
      min-complexity: 30
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: dot-imports
        - name: early-return
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
          arguments: [disable-stuttering-check]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
        - name: waitgroup-by-value

    # Imports point down. Each rule denies all of internal/ and then allows what
    # lies below its packages. Tests, and packages that serve tests, may reach up.
    depguard:
      rules:
        ground:
          files: ["**/internal/{buffer,catalog,codec,console,meter,periodic,seal,store}/**", "!$test", "!**/internal/**/*test/*.go"]
          list-mode: lax
          deny: &internal
            - pkg: github.com/penstock-io/penstock/internal
              desc: imports point down; docs/architecture.md has the layers
          allow:
            - &buffer github.com/penstock-io/penstock/internal/buffer
            - &catalog github.com/penstock-io/penstock/internal/catalog
            - &codec github.com/penstock-io/penstock/internal/codec
            - &meter github.com/penstock-io/penstock/internal/meter
            - &periodic github.com/penstock-io/penstock/internal/periodic
            - &seal github.com/penstock-io/penstock/internal/seal
            - &store github.com/penstock-io/penstock/internal/store
        records:
          files: ["**/internal/{auth,batch,cluster,files,topic}/**", "!$test", "!**/internal/**/*test/*.go"]
          list-mode: lax
          deny: *internal
          allow: [*buffer, *catalog, *codec, *meter, *periodic, *seal, *store,
            &auth github.com/penstock-io/penstock/internal/auth]
        log:
          files: ["**/internal/log/**", "!$test", "!**/internal/**/*test/*.go"]
          list-mode: lax
          deny: *internal
          allow: [*buffer, *catalog, *codec, *meter, *periodic, *seal, *store,
            &batch github.com/penstock-io/penstock/internal/batch,
            &cluster github.com/penstock-io/penstock/internal/cluster,
            &files github.com/penstock-io/penstock/internal/files,
            &topic github.com/penstock-io/penstock/internal/topic]
        table-parts:
          files: ["**/internal/{decode,duck,expand,registry}/**", "!$test", "!**/internal/**/*test/*.go"]
          list-mode: lax
          deny: *internal
          allow: [*buffer, *catalog, *codec, *meter, *periodic, *auth, *batch,
            &decode github.com/penstock-io/penstock/internal/decode,
            &expand github.com/penstock-io/penstock/internal/expand,
            &registry github.com/penstock-io/penstock/internal/registry]
        tables:
          files: ["**/internal/table/**", "!$test", "!**/internal/**/*test/*.go"]
          list-mode: lax
          deny: *internal
          allow: [*buffer, *catalog, *codec, *meter, *periodic, *seal, *store, *batch, *cluster, *files, *topic, *decode, *expand, *registry,
            &log github.com/penstock-io/penstock/internal/log,
            &duck github.com/penstock-io/penstock/internal/duck,
            &table github.com/penstock-io/penstock/internal/table]
        services:
          files: ["**/internal/{backup,cloudevent,follow,group,iceberg,ingest,job,monitor,query,quota,trigger,txn,verify}/**", "!$test", "!**/internal/**/*test/*.go"]
          list-mode: lax
          deny: *internal
          allow: [*buffer, *catalog, *codec, *meter, *periodic, *seal, *store, *auth, *batch, *cluster, *files, *topic, *log,
            *decode, *duck, *expand, *registry, *table,
            &group github.com/penstock-io/penstock/internal/group,
            &cloudevent github.com/penstock-io/penstock/internal/cloudevent,
            &follow github.com/penstock-io/penstock/internal/follow,
            &iceberg github.com/penstock-io/penstock/internal/iceberg,
            &job github.com/penstock-io/penstock/internal/job,
            &trigger github.com/penstock-io/penstock/internal/trigger,
            &ingest github.com/penstock-io/penstock/internal/ingest,
            &query github.com/penstock-io/penstock/internal/query]
        doors:
          files: ["**/internal/{flight,httpapi,kafka,pgwire}/**", "!$test", "!**/internal/**/*test/*.go"]
          list-mode: lax
          deny: *internal
          allow: [*buffer, *catalog, *codec, *meter, *periodic, *seal, *store, *auth, *batch, *cluster, *files, *topic, *log,
            *decode, *duck, *expand, *registry, *table, *cloudevent, *follow, *group, *iceberg, *ingest, *job, *query, *trigger,
            github.com/penstock-io/penstock/internal/backup,
            github.com/penstock-io/penstock/internal/console,
            github.com/penstock-io/penstock/internal/monitor,
            github.com/penstock-io/penstock/internal/pgwire,
            github.com/penstock-io/penstock/internal/verify,
            github.com/penstock-io/penstock/internal/quota,
            github.com/penstock-io/penstock/internal/wire,
            github.com/penstock-io/penstock/internal/txn]
        wiring:
          files: ["**/internal/{bench,client,demo,doctor,ground,migrate,pipeline,server}/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/penstock-io/penstock/internal/cli$
              desc: only cmd/penstock imports the command line
        duckdb:
          files: ["$all", "!**/internal/duck/**", "!**/*bench*_test.go"]
          list-mode: lax
          deny:
            - pkg: github.com/duckdb
              desc: only internal/duck touches DuckDB, apart from benchmarks that compare with it
