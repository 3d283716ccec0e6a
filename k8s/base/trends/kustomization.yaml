# Stateful: a replica holds its subjects' counts in memory, and recovers them from Kafka. It is not autoscaled.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../worker]
nameSuffix: -trends
labels:
  - pairs: {app.kubernetes.io/component: trends}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: 250m, memory: 1Gi}
          limits: {memory: 3Gi}
