# A ConfigMap of the dashboards, with the label that Grafana's sidecar looks for.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: moodwire-dashboards
    files: [moodwire-operations.json, moodwire-sentiment.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
