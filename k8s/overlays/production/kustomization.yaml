# A Deployment for each role, with autoscaling, monitoring and a login. Copy it, and name your image and brokers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: moodwire
resources: [../../base]
components: [../../components/keda, ../../components/kafka-login, ../../components/monitoring]
images:
  - {name: moodwire, newName: registry.example.com/moodwire, newTag: 0.3.0}
configMapGenerator:
  - name: moodwire
    behavior: merge
    literals:
      - MOODWIRE_BOOTSTRAP_SERVERS=kafka.example.com:9093
      - MOODWIRE_PARTITIONS=16
