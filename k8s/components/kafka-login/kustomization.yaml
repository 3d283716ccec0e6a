# SCRAM over TLS, for the workers and for KEDA. It needs a Secret that is not kept in git:
#   kubectl create secret generic moodwire-kafka --from-literal=username=moodwire --from-file=password --from-file=ca.crt
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [trigger-authentication.yaml]
configMapGenerator:
  - name: moodwire
    behavior: merge
    literals:
      - MOODWIRE_SECURITY_PROTOCOL=SASL_SSL
      - MOODWIRE_SASL_MECHANISM=SCRAM-SHA-512
      - MOODWIRE_SASL_PASSWORD_FILE=/etc/kafka/password
      - MOODWIRE_SSL_CA_LOCATION=/etc/kafka/ca.crt
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/name=moodwire}
    path: secret-mount.yaml
  - target: {kind: ScaledObject}
    patch: |
      - {op: add, path: /spec/triggers/0/authenticationRef, value: {name: moodwire-kafka}}
      - {op: add, path: /spec/triggers/0/metadata/sasl, value: scram_sha512}
      - {op: add, path: /spec/triggers/0/metadata/tls, value: enable}
