# Stateful: a replica holds the user-link table in memory, and recovers it from Kafka. So it is not autoscaled.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../worker]
nameSuffix: -users
labels:
  - pairs: {app.kubernetes.io/component: users}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: "1", memory: 2Gi}
          limits: {memory: 12Gi}
