global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [../monitoring/rules.yaml]
scrape_configs:
  - job_name: moodwire
    # Compose's DNS gives an address for each replica.
    dns_sd_configs:
      - {names: [worker], type: A, port: 6066, refresh_interval: 10s}
