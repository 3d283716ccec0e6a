apiVersion: v1
kind: Service
metadata:
  name: moodwire
  labels: {app.kubernetes.io/name: moodwire}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: moodwire}
  ports:
    - {name: http, port: 6066, targetPort: http}
