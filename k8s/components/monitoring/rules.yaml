# Generated from monitoring/rules.yaml by `make monitoring`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: moodwire
spec:
  # Alerts for Prometheus. docs/runbook.md has an entry for each, and rules.test.yaml a test.
  # `namespace` keeps several deployments apart in Kubernetes. Elsewhere there is none, and it does no harm.
  groups:
    - name: moodwire-service
      rules:
        - record: role:moodwire_lag_messages:sum
          expr: sum by (namespace, role) (moodwire_lag_messages)
        - record: role:moodwire_consumed_messages:rate5m
          expr: sum by (namespace, role) (rate(moodwire_consumed_messages_total[5m]))

        - alert: MoodwireStalled
          expr: |
            max by (namespace, role) (moodwire_role_stalled) == 1
            or (role:moodwire_lag_messages:sum > 0 and role:moodwire_consumed_messages:rate5m == 0)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: The {{ $labels.role }} role has stopped consuming.
            runbook: docs/runbook.md#moodwirestalled

        - alert: MoodwireRoleDown
          expr: |
            count by (namespace, role) (last_over_time(moodwire_role_ready[1d]))
            unless max by (namespace, role) (moodwire_role_ready) == 1
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No worker is ready for the {{ $labels.role }} role.
            runbook: docs/runbook.md#moodwireroledown

        - alert: MoodwireKafkaUnreachable
          expr: min by (namespace) (moodwire_broker_up) == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: A worker cannot reach Kafka.
            runbook: docs/runbook.md#moodwirekafkaunreachable

        - alert: MoodwireLagGrowing
          expr: |
            role:moodwire_lag_messages:sum > 1000
            and role:moodwire_lag_messages:sum > 60 * role:moodwire_consumed_messages:rate5m
            and deriv(role:moodwire_lag_messages:sum[5m]) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The {{ $labels.role }} role is over a minute behind, and falling further back.
            runbook: docs/runbook.md#moodwirelaggrowing

        - alert: MoodwireUsersBehind
          expr: max by (namespace) (moodwire_user_table_delay_seconds) > 120
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Users' results are over two minutes behind their posts and links.
            runbook: docs/runbook.md#moodwireusersbehind

        - alert: MoodwireDeadLetters
          expr: |
            sum by (namespace, role, kafka_topic) (increase(moodwire_dead_letters_total[10m])) >= 10
            and
            sum by (namespace, role, kafka_topic) (increase(moodwire_dead_letters_total[10m]))
              > 0.01 * sum by (namespace, role, kafka_topic) (increase(moodwire_consumed_messages_total[10m]))
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Over 1% of the messages in {{ $labels.kafka_topic }} are refused.
            runbook: docs/runbook.md#moodwiredeadletters

    - name: moodwire-models
      interval: 1m
      rules:
        - alert: MoodwireTrainingFailing
          # A candidate that the gate refuses is no failure.
          expr: |
            max by (namespace, kind) (moodwire_training_last_timestamp_seconds{outcome="failed"})
            == max by (namespace, kind) (moodwire_training_last_timestamp_seconds)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The last training of the {{ $labels.kind }} model failed.
            runbook: docs/runbook.md#moodwiretrainingfailing

        - record: kind:moodwire_unknown_words:ratio1h
          expr: |
            sum by (namespace, kind) (increase(moodwire_drift_unknown_words_total[1h]))
            / (sum by (namespace, kind) (increase(moodwire_drift_words_total[1h])) >= 2000)
        - record: kind:moodwire_confidence:mean1h
          expr: |
            sum by (namespace, kind) (increase(moodwire_drift_confidence_total[1h]))
            / (sum by (namespace, kind) (increase(moodwire_drift_verdicts_total[1h])) >= 200)

        - alert: MoodwireDrift
          expr: |
            kind:moodwire_unknown_words:ratio1h - avg_over_time(kind:moodwire_unknown_words:ratio1h[7d] offset 2h) > 0.05
            or avg_over_time(kind:moodwire_confidence:mean1h[7d] offset 2h) - kind:moodwire_confidence:mean1h > 0.1
          for: 30m
          labels: {severity: info}
          annotations:
            summary: The {{ $labels.kind }} model knows fewer of the words, or is less sure, than in the past week.
            runbook: docs/runbook.md#moodwiredrift

    # Net sentiment is the share of positive posts less the share of negative ones. Only live posts count, so
    # neither a backlog nor a replay moves it. The baseline is the day that ended an hour ago.
    - name: moodwire-subjects
      interval: 1m
      rules:
        - record: subject_sentiment:moodwire_live_posts:increase15m
          expr: |
            sum by (namespace, subject, sentiment) (
              increase(moodwire_subject_sentiments_total{age="live", subject!="(other)"}[15m])
            )
        - record: subject_sentiment:moodwire_live_posts:increase1d
          expr: |
            sum by (namespace, subject, sentiment) (
              increase(moodwire_subject_sentiments_total{age="live", subject!="(other)"}[1d] offset 1h)
            )
        - record: subject:moodwire_net_sentiment:recent
          expr: |
            (
              sum without (sentiment) (subject_sentiment:moodwire_live_posts:increase15m{sentiment="positive"})
              - sum without (sentiment) (subject_sentiment:moodwire_live_posts:increase15m{sentiment="negative"})
            ) / (sum without (sentiment) (subject_sentiment:moodwire_live_posts:increase15m) >= 50)
        - record: subject:moodwire_net_sentiment:baseline
          expr: |
            (
              sum without (sentiment) (subject_sentiment:moodwire_live_posts:increase1d{sentiment="positive"})
              - sum without (sentiment) (subject_sentiment:moodwire_live_posts:increase1d{sentiment="negative"})
            ) / (sum without (sentiment) (subject_sentiment:moodwire_live_posts:increase1d) >= 200)

        - alert: MoodwireSentimentDropped
          # The second test asks for three standard errors, with the largest variance that a post can have, 1.
          expr: |
            subject:moodwire_net_sentiment:baseline - subject:moodwire_net_sentiment:recent > 0.2
            and
            subject:moodwire_net_sentiment:baseline - subject:moodwire_net_sentiment:recent > 3 * sqrt(
              1 / sum without (sentiment) (subject_sentiment:moodwire_live_posts:increase15m)
              + 1 / sum without (sentiment) (subject_sentiment:moodwire_live_posts:increase1d)
            )
          for: 5m
          labels: {severity: warning, audience: analysts}
          annotations:
            summary: Net sentiment on {{ $labels.subject }} is {{ $value | printf "%.2f" }} below its baseline.
            runbook: docs/runbook.md#moodwiresentimentdropped
