global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: copmht-producer
    static_configs: [{ targets: ["producer:9464"] }]
  - job_name: copmht-alerts
    static_configs: [{ targets: ["alerts:9464"] }]
  - job_name: copmht-consumer
    # Finds every replica of `docker compose up --scale consumer=N`.
    dns_sd_configs: [{ names: [consumer], type: A, port: 9464 }]
