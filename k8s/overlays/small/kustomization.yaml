# One worker with every role. It needs no operator in the cluster. Copy it, and name your image and brokers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: moodwire
resources: [../../worker]
components: [../../settings]
images:
  - {name: moodwire, newName: registry.example.com/moodwire, newTag: 0.3.0}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/args, value: [moodwire, worker]}
      - {op: remove, path: /spec/template/spec/containers/0/env}
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: "2", memory: 3Gi}
          limits: {memory: 15Gi}
