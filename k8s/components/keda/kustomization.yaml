# Scales the stateless roles on their lag. The Deployments name no replicas, so an apply does not undo it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scaled-objects.yaml]
