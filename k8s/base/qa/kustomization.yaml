# Stateless: any number of replicas, up to the partitions of its input.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../worker]
nameSuffix: -qa
labels:
  - pairs: {app.kubernetes.io/component: qa}
    includeSelectors: true
