# prometheus --config.file examples/grafana/prometheus.yml --web.listen-address 127.0.0.1:9090
scrape_configs:
  - job_name: parley
    scrape_interval: 5s
    static_configs:
      - targets: ["127.0.0.1:9464"] # --metrics-port; list every shard
