# Prometheus rules for brokers that are scraped as the job "penstock".
groups:
  - name: penstock
    rules:
      - alert: PenstockBrokerDown
        expr: up{job="penstock"} == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer. Start it again; in a cluster, the others have its traffic."}
      - alert: PenstockBrokerNotReady
        expr: penstock_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot use its store or its catalog. Its /readyz says why."}
      - alert: PenstockWritesFail
        expr: rate(penstock_batches_failed_total[5m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} fails to store batches. Its log says why."}
      - alert: PenstockCatalogBehind
        expr: max by (job) (penstock_catalog_behind) > 0
        labels: {severity: critical}
        annotations: {summary: "The catalog has lost commits. Restore them, or run `penstock cluster accept-loss`."}
      - alert: PenstockStoreFilling
        expr: min by (job) (penstock_store_free_bytes / penstock_store_size_bytes) < 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The store has under a tenth free. Add space, or shorten a retention."}
      - alert: PenstockSlowAcknowledgements
        expr: histogram_quantile(0.99, rate(penstock_append_seconds_bucket[5m])) > 2
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is slow to acknowledge. Compare its flush time (the store) with its commit time (the catalog)."}
      - alert: PenstockUpkeepBehind
        expr: penstock_upkeep_lag_seconds > 600
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is late in freeing space. Look for errors in its log, or add a broker."}
      - alert: PenstockGroupLagging
        expr: max by (job, group, topic) (penstock_group_lag) > 1000000
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Group {{ $labels.group }} is far behind in {{ $labels.topic }}. Check its consumers."}
      - alert: PenstockTableFailing
        expr: max by (job, table) (penstock_table_failing) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Table {{ $labels.table }} cannot be written out. `penstock table describe` says why."}
      - alert: PenstockTableTailLong
        expr: max by (job, table) (penstock_table_tail_bytes) > 2e9
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Table {{ $labels.table }} has a long tail, which slows its queries. Resume it, or add cores."}
      - alert: PenstockTriggerFailing
        expr: max by (job, trigger) (penstock_trigger_failing) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Trigger {{ $labels.trigger }} cannot deliver. Check its function."}
      - alert: PenstockJobOverdue
        expr: max by (job, name) (penstock_job_overdue_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Job {{ $labels.name }} is late. `penstock job list` has its error."}
