apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [posts, qa, users, training, trends]
components: [../settings]
