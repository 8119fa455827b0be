global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [hongyan.yml]
scrape_configs:
  - job_name: hongyan
    static_configs:
      # The worker and the receipt callback are in the simulator's network.
      - targets: [gateway:8080, limiter:8080, vendor-sim:8080, vendor-sim:8082]
