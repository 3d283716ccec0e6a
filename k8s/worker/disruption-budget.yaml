apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: moodwire
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: moodwire}
