global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: reelwatch # the rules and the dashboard expect this name
    static_configs:
      - targets: ["worker:9464"]
