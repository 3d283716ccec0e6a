apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: moodwire
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: moodwire}
  endpoints:
    - {port: http, path: /metrics, interval: 15s}
