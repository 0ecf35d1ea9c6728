global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # One dashboard per database. Counters live on the server that did the work, so point it at the primary.
  - job_name: capstan
    static_configs:
      - targets: ["127.0.0.1:8400"]
