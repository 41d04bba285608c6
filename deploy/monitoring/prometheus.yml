# With --auth, add basic_auth or authorization for a user who has Describe on the cluster; with TLS, add "scheme: https".
rule_files: [alerts.yml]
scrape_configs:
  - job_name: penstock
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:8092"]
