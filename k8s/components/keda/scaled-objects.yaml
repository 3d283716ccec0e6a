apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: moodwire-posts
spec:
  scaleTargetRef: {name: moodwire-posts}
  minReplicaCount: 2
  # KEDA also stops at the number of partitions.
  maxReplicaCount: 16
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each change is a rebalance, and a group that keeps up has no lag, whatever its load.
        scaleDown:
          stabilizationWindowSeconds: 900
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: MOODWIRE_BOOTSTRAP_SERVERS
        consumerGroup: moodwire.posts
        offsetResetPolicy: earliest
        # A few seconds of one worker's work with the starter, of which the last is never real lag, since
        # commits come every second. With `fast`, make it 200000.
        lagThreshold: "3000"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: moodwire-qa
spec:
  scaleTargetRef: {name: moodwire-qa}
  minReplicaCount: 1
  # KEDA also stops at the number of partitions.
  maxReplicaCount: 16
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each change is a rebalance, and a group that keeps up has no lag, whatever its load.
        scaleDown:
          stabilizationWindowSeconds: 900
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: MOODWIRE_BOOTSTRAP_SERVERS
        consumerGroup: moodwire.qa
        offsetResetPolicy: earliest
        # Some ten seconds of one worker's work with the starter. With `fast`, make it 20000.
        lagThreshold: "1000"
