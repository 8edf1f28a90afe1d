global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # Any one web process reports for the whole fleet. alerts.yml expects this job name.
  - job_name: ordertally
    authorization:
      # A file that holds READ_API_KEY.
      credentials_file: /etc/prometheus/ordertally-key
    static_configs:
      - targets: ["web:3000"]
