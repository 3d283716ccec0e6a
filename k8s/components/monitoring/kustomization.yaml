# For the Prometheus Operator, and Grafana's dashboard sidecar.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [service.yaml, service-monitor.yaml, rules.yaml, ../../../monitoring/dashboards]
