# A whole configuration for Prometheus, to start from. A daemon on another machine needs --http on an address that
# Prometheus can reach, and --allow for Prometheus's own.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: pixseed
    static_configs:
      - targets: ["127.0.0.1:5772"]
