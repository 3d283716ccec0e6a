"""Grafana's dashboards and Prometheus' alerts. `make monitoring` rewrites the files that are generated."""
