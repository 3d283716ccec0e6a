# Stateful: one replica holds the buffer, and trains in a child process. More would only stand by.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../worker]
nameSuffix: -training
labels:
  - pairs: {app.kubernetes.io/component: training}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: 500m, memory: 2560Mi}
          limits: {memory: 4Gi}
