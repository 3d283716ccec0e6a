# Stateless: any number of replicas, up to the partitions of its input.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../worker]
nameSuffix: -posts
labels:
  - pairs: {app.kubernetes.io/component: posts}
    includeSelectors: true
patches:
  # For the starter, whose encoder keeps a core busy. With `fast`, half of this memory is enough.
  - target: {kind: Deployment}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: "1", memory: 1Gi}
          limits: {memory: 2Gi}
