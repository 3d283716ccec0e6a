# The settings that all workers share. An overlay adds to them with `behavior: merge`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: moodwire
    literals:
      - MOODWIRE_BOOTSTRAP_SERVERS=kafka:9092
      - MOODWIRE_LOG_FORMAT=json
