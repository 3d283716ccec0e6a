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
            summary: The {{ $labels.role }} role makes no progress.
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

        - alert: MoodwireRegistryUnreachable
          # An average, since the gauge is 1 for a moment whenever a waiting worker is restarted.
          expr: min by (namespace) (avg_over_time(moodwire_schema_registry_up[5m])) < 0.5
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: Workers are waiting for the Schema Registry.
            runbook: docs/runbook.md#moodwireregistryunreachable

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

        - alert: MoodwireTrendsBehind
          expr: max by (namespace) (moodwire_trends_delay_seconds) > 120
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Trends and their alerts are over two minutes behind the scored posts.
            runbook: docs/runbook.md#moodwiretrendsbehind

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

        - alert: MoodwireInputExpired
          # A worker finds this out as it starts, so the first sample of the series may hold all of the rise.
          expr: |
            sum by (namespace, role, kafka_topic) (
              increase(moodwire_expired_messages_total[1h]) > 0
              or (moodwire_expired_messages_total > 0 unless moodwire_expired_messages_total offset 1h)
            )
          labels: {severity: critical}
          annotations:
            summary: Kafka deleted messages of {{ $labels.kafka_topic }} before the {{ $labels.role }} role read them.
            runbook: docs/runbook.md#moodwireinputexpired

        - alert: MoodwireMessageTooLarge
          expr: |
            sum by (namespace, kafka_topic) (
              increase(moodwire_oversize_messages_total[1h]) > 0
              or (moodwire_oversize_messages_total > 0 unless moodwire_oversize_messages_total offset 1h)
            )
          labels: {severity: warning}
          annotations:
            summary: A worker dropped a message that was too large for {{ $labels.kafka_topic }}.
            runbook: docs/runbook.md#moodwiremessagetoolarge

        - alert: MoodwireUserDataTooLarge
          expr: sum by (namespace, what) (increase(moodwire_user_oversized_total[1h])) > 0
          labels: {severity: warning}
          annotations:
            summary: A user's {{ $labels.what }} was cut or left out to fit a Kafka topic.
            runbook: docs/runbook.md#moodwireuserdatatoolarge

        - alert: MoodwireLinksUnjoined
          expr: |
            sum by (namespace, role, kafka_topic) (increase(moodwire_unjoined_links_total[1h])) >= 100
            and
            sum by (namespace, role, kafka_topic) (increase(moodwire_unjoined_links_total[1h]))
              > 0.2 * sum by (namespace, role, kafka_topic) (increase(moodwire_consumed_messages_total[1h]))
          for: 30m
          labels: {severity: info}
          annotations:
            summary: Many replies in {{ $labels.kafka_topic }} give no link, because their parents never came.
            runbook: docs/runbook.md#moodwirelinksunjoined

        - alert: MoodwireTopicMisconfigured
          expr: max by (namespace, kafka_topic) (moodwire_kafka_topic_misconfigured) == 1
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: The Kafka topic {{ $labels.kafka_topic }} may lose state, or keep what was erased.
            runbook: docs/runbook.md#moodwiretopicmisconfigured

        - alert: MoodwireSettingsDiffer
          # A value that only some of a role's workers have. The posts and users roles must also share `subjects`.
          expr: |
            count by (namespace, setting) (
              count by (namespace, role, setting, hash) (moodwire_role_setting)
                < on (namespace, role) group_left count by (namespace, role) (moodwire_role_ready)
              or
              count by (namespace, setting, hash) (moodwire_role_setting{role=~"posts|users", setting="subjects"})
                < on (namespace) group_left count by (namespace) (moodwire_role_ready{role=~"posts|users"})
            )
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The workers do not all have the same value of {{ $labels.setting }}.
            runbook: docs/runbook.md#moodwiresettingsdiffer

    # Each limit, and how much was left out because of it in the last hour.
    - name: moodwire-limits
      interval: 1m
      rules:
        - record: limit:moodwire_dropped:increase1h
          labels: {limit: join_memory_mb}
          expr: sum by (namespace) (increase(moodwire_join_evicted_total[1h]))
        - record: limit:moodwire_dropped:increase1h
          labels: {limit: versions_memory_mb}
          expr: sum by (namespace) (increase(moodwire_forgotten_versions_total[1h]))
        - record: limit:moodwire_dropped:increase1h
          labels: {limit: training_buffer}
          expr: sum by (namespace) (increase(moodwire_training_evicted_labels_total[1h]))
        - record: limit:moodwire_dropped:increase1h
          labels: {limit: users_max_events}
          expr: sum by (namespace) (increase(moodwire_user_table_dropped_events_total{cause="cap"}[1h]))
        - record: limit:moodwire_dropped:increase1h
          labels: {limit: users_memory_mb}
          expr: sum by (namespace) (increase(moodwire_user_table_dropped_events_total{cause="memory"}[1h]))
        - record: limit:moodwire_dropped:increase1h
          labels: {limit: users_max_subjects}
          expr: max by (namespace) (moodwire_user_subjects_left_out)
        - record: limit:moodwire_dropped:increase1h
          labels: {limit: trends_max_posts}
          expr: sum by (namespace) (increase(moodwire_trends_dropped_total{what="late"}[1h]))
        - record: limit:moodwire_dropped:increase1h
          labels: {limit: trends_max_subjects}
          expr: sum by (namespace) (increase(moodwire_trends_dropped_total{what="subjects"}[1h]))

        - alert: MoodwireLimitReached
          expr: limit:moodwire_dropped:increase1h > 0
          labels: {severity: warning}
          annotations:
            summary: Data is being left out because of the limit {{ $labels.limit }}.
            runbook: docs/runbook.md#moodwirelimitreached

    - name: moodwire-models
      interval: 1m
      rules:
        - alert: MoodwireTrainingFailing
          # A new model that is refused for being no better is no failure.
          expr: |
            max by (namespace, kind) (moodwire_training_last_timestamp_seconds{outcome="failed"})
            == max by (namespace, kind) (moodwire_training_last_timestamp_seconds)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The last training of the {{ $labels.kind }} model failed.
            runbook: docs/runbook.md#moodwiretrainingfailing

        - alert: MoodwireModelsDiffer
          expr: |
            count by (namespace, kind) (
              label_replace(count by (namespace, model) (moodwire_posts_model_info), "kind", "posts", "", "")
              or label_replace(count by (namespace, model) (moodwire_qa_model_info), "kind", "qa", "", "")
            ) > 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The workers do not all serve the same {{ $labels.kind }} model.
            runbook: docs/runbook.md#moodwiremodelsdiffer

        - alert: MoodwireModelDamaged
          expr: max by (namespace, kind) (moodwire_model_fallback) == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A worker cannot load the {{ $labels.kind }} model that it should serve.
            runbook: docs/runbook.md#moodwiremodeldamaged

        - alert: MoodwireErasureOverdue
          expr: max by (namespace, kind) (moodwire_model_erasure_overdue) == 1
          for: 2h
          labels: {severity: warning}
          annotations:
            summary: A stored {{ $labels.kind }} model may still hold what an erased user wrote.
            runbook: docs/runbook.md#moodwireerasureoverdue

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

    # The trends role decides what is unusual. This only hands each of its open alerts to Alertmanager.
    - name: moodwire-subjects
      interval: 15s
      rules:
        - alert: MoodwireTrendAlert
          # Looking back keeps an episode one alert while its subject moves from one worker to another.
          expr: max by (namespace, subject, kind, id, summary, examples) (max_over_time(moodwire_alert_open[10m]))
          labels: {severity: warning, audience: analysts}
          annotations:
            summary: "{{ $labels.summary }}"
            runbook: docs/runbook.md#moodwiretrendalert
