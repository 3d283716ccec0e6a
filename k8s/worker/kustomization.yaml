# What every worker's Deployment has. The base makes one of it for each role.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, disruption-budget.yaml]
labels:
  - pairs: {app.kubernetes.io/name: moodwire}
    includeSelectors: true
