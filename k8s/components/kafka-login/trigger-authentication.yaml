apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: moodwire-kafka
spec:
  secretTargetRef:
    - {parameter: username, name: moodwire-kafka, key: username}
    - {parameter: password, name: moodwire-kafka, key: password}
    - {parameter: ca, name: moodwire-kafka, key: ca.crt}
