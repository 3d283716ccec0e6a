apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: worker
          env:
            - name: MOODWIRE_SASL_USERNAME
              valueFrom:
                secretKeyRef: {name: moodwire-kafka, key: username}
          volumeMounts:
            - {name: kafka, mountPath: /etc/kafka, readOnly: true}
      volumes:
        - name: kafka
          secret: {secretName: moodwire-kafka, defaultMode: 288}  # 0440
