# `promtool test rules monitoring/rules.test.yaml`. Each test has series that must fire and others that must not.
rule_files: [rules.yaml]
group_eval_order: [moodwire-service, moodwire-limits, moodwire-models, moodwire-subjects]
tests:
  - name: stalled, by its own word or by a lag that nothing consumes, but not when idle or busy
    interval: 1m
    input_series:
      - {series: 'moodwire_role_stalled{role="qa"}', values: 0x5 1x10}
      - {series: 'moodwire_role_stalled{role="users"}', values: 0x15}
      - {series: 'moodwire_lag_messages{role="posts"}', values: 500x15}
      - {series: 'moodwire_consumed_messages_total{role="posts"}', values: 0+600x5 3000x10}
      - {series: 'moodwire_lag_messages{role="users"}', values: 500x15}
      - {series: 'moodwire_consumed_messages_total{role="users"}', values: 0+600x15}
      - {series: 'moodwire_lag_messages{role="training"}', values: 0x15}
      - {series: 'moodwire_consumed_messages_total{role="training"}', values: 7x15}
    alert_rule_test:
      - {eval_time: 5m, alertname: MoodwireStalled}
      - eval_time: 14m
        alertname: MoodwireStalled
        exp_alerts:
          - exp_labels: {role: qa, severity: critical}
            exp_annotations: {summary: The qa role makes no progress., runbook: docs/runbook.md#moodwirestalled}
          - exp_labels: {role: posts, severity: critical}
            exp_annotations: {summary: The posts role makes no progress., runbook: docs/runbook.md#moodwirestalled}

  - name: a role whose last worker has gone, but not one whose worker was replaced
    interval: 1m
    input_series:
      - {series: 'moodwire_role_ready{role="qa", pod="a"}', values: 1x3 stale}
      - {series: 'moodwire_role_ready{role="posts", pod="b"}', values: 1x3 stale}
      - {series: 'moodwire_role_ready{role="posts", pod="c"}', values: _x4 0 1x10}
    alert_rule_test:
      - eval_time: 12m
        alertname: MoodwireRoleDown
        exp_alerts:
          - exp_labels: {role: qa, severity: critical}
            exp_annotations: {summary: No worker is ready for the qa role., runbook: docs/runbook.md#moodwireroledown}

  - name: Kafka away for minutes, but not for a moment
    interval: 1m
    input_series:
      - {series: 'moodwire_broker_up{pod="a"}', values: 1 0 1 1 0x5}
      - {series: 'moodwire_broker_up{pod="b"}', values: 1x9}
    alert_rule_test:
      - {eval_time: 3m, alertname: MoodwireKafkaUnreachable}
      - eval_time: 7m
        alertname: MoodwireKafkaUnreachable
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: A worker cannot reach Kafka., runbook: docs/runbook.md#moodwirekafkaunreachable}

  - name: lag that grows over two workers, but not one that drains, or that is seconds of work
    interval: 1m
    input_series:
      - {series: 'moodwire_lag_messages{role="posts", pod="a"}', values: 0+1000x30}
      - {series: 'moodwire_lag_messages{role="posts", pod="b"}', values: 0+1000x30}
      - {series: 'moodwire_consumed_messages_total{role="posts"}', values: 0+6000x30}
      - {series: 'moodwire_lag_messages{role="qa"}', values: 900000-6000x30}
      - {series: 'moodwire_consumed_messages_total{role="qa"}', values: 0+6000x30}
      - {series: 'moodwire_lag_messages{role="users"}', values: 2000+100x30}
      - {series: 'moodwire_consumed_messages_total{role="users"}', values: 0+600000x30}
    alert_rule_test:
      - eval_time: 16m
        alertname: MoodwireLagGrowing
        exp_alerts:
          - exp_labels: {role: posts, severity: warning}
            exp_annotations:
              summary: The posts role is over a minute behind, and falling further back.
              runbook: docs/runbook.md#moodwirelaggrowing

  - name: one partition of the user-link table that stays behind, but not one that catches up
    interval: 1m
    input_series:
      - {series: 'moodwire_user_table_delay_seconds{partition="0"}', values: 1x30}
      - {series: 'moodwire_user_table_delay_seconds{partition="1"}', values: 300-30x10 0+30x19}
    alert_rule_test:
      - {eval_time: 11m, alertname: MoodwireUsersBehind}
      - eval_time: 28m
        alertname: MoodwireUsersBehind
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Users' results are over two minutes behind their posts and links.
              runbook: docs/runbook.md#moodwireusersbehind

  - name: a large share of dead letters, but not a small share or a handful
    interval: 1m
    input_series:
      - {series: 'moodwire_dead_letters_total{role="posts", kafka_topic="many"}', values: 0+50x20}
      - {series: 'moodwire_consumed_messages_total{role="posts", kafka_topic="many"}', values: 0+1000x20}
      - {series: 'moodwire_dead_letters_total{role="posts", kafka_topic="rare"}', values: 0+50x20}
      - {series: 'moodwire_consumed_messages_total{role="posts", kafka_topic="rare"}', values: 0+100000x20}
      - {series: 'moodwire_dead_letters_total{role="posts", kafka_topic="quiet"}', values: 0x5 3x15}
      - {series: 'moodwire_consumed_messages_total{role="posts", kafka_topic="quiet"}', values: 0x5 3x15}
    alert_rule_test:
      - eval_time: 13m
        alertname: MoodwireDeadLetters
        exp_alerts:
          - exp_labels: {role: posts, kafka_topic: many, severity: warning}
            exp_annotations:
              summary: Over 1% of the messages in many are refused.
              runbook: docs/runbook.md#moodwiredeadletters

  - name: a failed training, but not once a later one has ended, even in a refusal
    interval: 1m
    input_series:
      - {series: 'moodwire_training_last_timestamp_seconds{kind="posts", outcome="promoted"}', values: 100x20}
      - {series: 'moodwire_training_last_timestamp_seconds{kind="posts", outcome="failed"}', values: 200x20}
      - {series: 'moodwire_training_last_timestamp_seconds{kind="qa", outcome="failed"}', values: 200x20}
      - {series: 'moodwire_training_last_timestamp_seconds{kind="qa", outcome="refused"}', values: _x10 300x10}
    alert_rule_test:
      - eval_time: 18m
        alertname: MoodwireTrainingFailing
        exp_alerts:
          - exp_labels: {kind: posts, severity: warning}
            exp_annotations:
              summary: The last training of the posts model failed.
              runbook: docs/runbook.md#moodwiretrainingfailing

  - name: more unknown words or less confidence than before, but not a steady share, however high
    interval: 5m
    input_series:
      - {series: 'moodwire_drift_words_total{kind="posts"}', values: 0+10000x72}
      - {series: 'moodwire_drift_unknown_words_total{kind="posts"}', values: 0+300x48 15900+1500x23}
      - {series: 'moodwire_drift_verdicts_total{kind="qa"}', values: 0+100x72}
      - {series: 'moodwire_drift_confidence_total{kind="qa"}', values: 0+85x48 4140+60x23}
      - {series: 'moodwire_drift_words_total{kind="steady"}', values: 0+10000x72}
      - {series: 'moodwire_drift_unknown_words_total{kind="steady"}', values: 0+2000x72}
    alert_rule_test:
      - {eval_time: 4h, alertname: MoodwireDrift}
      - eval_time: 5h30m
        alertname: MoodwireDrift
        exp_alerts:
          - exp_labels: {kind: posts, severity: info}
            exp_annotations:
              summary: The posts model knows fewer of the words, or is less sure, than in the past week.
              runbook: docs/runbook.md#moodwiredrift
          - exp_labels: {kind: qa, severity: info}
            exp_annotations:
              summary: The qa model knows fewer of the words, or is less sure, than in the past week.
              runbook: docs/runbook.md#moodwiredrift

  - name: an episode is one alert, also while it moves to another worker, and it ends
    interval: 1m
    input_series:
      - series: 'moodwire_alert_open{subject="acme", kind="phrase", id="a1", summary="9 people", examples="p1", pod="a"}'
        values: _x4 1x5 stale
      - series: 'moodwire_alert_open{subject="acme", kind="phrase", id="a1", summary="9 people", examples="p1", pod="b"}'
        values: _x14 1x5 stale
    alert_rule_test:
      - {eval_time: 2m, alertname: MoodwireTrendAlert}
      - eval_time: 12m
        alertname: MoodwireTrendAlert
        exp_alerts: &open
          - exp_labels:
              {subject: acme, kind: phrase, id: a1, summary: 9 people, examples: p1, severity: warning, audience: analysts}
            exp_annotations:
              summary: 9 people
              runbook: docs/runbook.md#moodwiretrendalert
      - {eval_time: 16m, alertname: MoodwireTrendAlert, exp_alerts: *open}
      - {eval_time: 35m, alertname: MoodwireTrendAlert}

  - name: trends that stay behind, or that leave posts out, but not those that only forget old ones
    interval: 1m
    input_series:
      - {series: 'moodwire_trends_delay_seconds{partition="0"}', values: 0+60x30}
      - {series: 'moodwire_trends_dropped_total{what="posts"}', values: 0+1000x30}
      - {series: 'moodwire_trends_dropped_total{what="late"}', values: 0x10 5x20}
    alert_rule_test:
      - {eval_time: 8m, alertname: MoodwireTrendsBehind}
      - {eval_time: 8m, alertname: MoodwireLimitReached}
      - eval_time: 20m
        alertname: MoodwireTrendsBehind
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Trends and their alerts are over two minutes behind the scored posts.
              runbook: docs/runbook.md#moodwiretrendsbehind
      - eval_time: 20m
        alertname: MoodwireLimitReached
        exp_alerts:
          - exp_labels: {limit: trends_max_posts, severity: warning}
            exp_annotations:
              summary: Data is being left out because of the limit trends_max_posts.
              runbook: docs/runbook.md#moodwirelimitreached

  - name: input that expired, also if the first scrape already shows it, and no longer after an hour
    interval: 1m
    input_series:
      - {series: 'moodwire_expired_messages_total{role="posts", kafka_topic="posts"}', values: 0x4 70x80}
      - {series: 'moodwire_expired_messages_total{role="users", kafka_topic="user-evidence"}', values: _x4 9x80}
      - {series: 'moodwire_expired_messages_total{role="qa", kafka_topic="qa"}', values: 0x85}
    alert_rule_test:
      - {eval_time: 3m, alertname: MoodwireInputExpired}
      - eval_time: 10m
        alertname: MoodwireInputExpired
        exp_alerts:
          - exp_labels: {role: posts, kafka_topic: posts, severity: critical}
            exp_annotations:
              summary: Kafka deleted messages of posts before the posts role read them.
              runbook: docs/runbook.md#moodwireinputexpired
          - exp_labels: {role: users, kafka_topic: user-evidence, severity: critical}
            exp_annotations:
              summary: Kafka deleted messages of user-evidence before the users role read them.
              runbook: docs/runbook.md#moodwireinputexpired
      - {eval_time: 75m, alertname: MoodwireInputExpired}

  - name: a message that was too large
    interval: 1m
    input_series:
      - {series: 'moodwire_oversize_messages_total{kafka_topic="user-table"}', values: 0x4 1x10}
      - {series: 'moodwire_oversize_messages_total{kafka_topic="models"}', values: 0x15}
    alert_rule_test:
      - {eval_time: 3m, alertname: MoodwireMessageTooLarge}
      - eval_time: 10m
        alertname: MoodwireMessageTooLarge
        exp_alerts:
          - exp_labels: {kafka_topic: user-table, severity: warning}
            exp_annotations:
              summary: A worker dropped a message that was too large for user-table.
              runbook: docs/runbook.md#moodwiremessagetoolarge

  - name: a Kafka topic that is not compacted as it should be
    interval: 1m
    input_series:
      - {series: 'moodwire_kafka_topic_misconfigured{kafka_topic="user-table"}', values: 1x10}
      - {series: 'moodwire_kafka_topic_misconfigured{kafka_topic="models"}', values: 0x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: MoodwireTopicMisconfigured
        exp_alerts:
          - exp_labels: {kafka_topic: user-table, severity: warning}
            exp_annotations:
              summary: The Kafka topic user-table may lose state, or keep what was erased.
              runbook: docs/runbook.md#moodwiretopicmisconfigured

  - name: settings that differ within a role, or subjects between two, but not those of a rolling update
    interval: 1m
    input_series:
      - {series: 'moodwire_role_ready{role="posts", pod="a"}', values: 1x30}
      - {series: 'moodwire_role_ready{role="posts", pod="b"}', values: 1x30}
      - {series: 'moodwire_role_ready{role="users", pod="c"}', values: 1x30}
      - {series: 'moodwire_role_setting{role="posts", pod="a", setting="subjects", hash="x"}', values: 1x30}
      - {series: 'moodwire_role_setting{role="posts", pod="b", setting="subjects", hash="x"}', values: 1x30}
      - {series: 'moodwire_role_setting{role="users", pod="c", setting="subjects", hash="y"}', values: 1x30}
      - {series: 'moodwire_role_setting{role="posts", pod="a", setting="keep", hash="x"}', values: 1x30}
      - {series: 'moodwire_role_setting{role="users", pod="c", setting="users_window_days", hash="x"}', values: 1x30}
      - {series: 'moodwire_role_setting{role="posts", pod="a", setting="format", hash="x"}', values: 1x30}
      - {series: 'moodwire_role_setting{role="posts", pod="b", setting="format", hash="x"}', values: _x10 1x20}
    alert_rule_test:
      - {eval_time: 12m, alertname: MoodwireSettingsDiffer}
      - eval_time: 20m
        alertname: MoodwireSettingsDiffer
        exp_alerts:
          - exp_labels: {setting: keep, severity: warning}
            exp_annotations:
              summary: The workers do not all have the same value of keep.
              runbook: docs/runbook.md#moodwiresettingsdiffer
          - exp_labels: {setting: subjects, severity: warning}
            exp_annotations:
              summary: The workers do not all have the same value of subjects.
              runbook: docs/runbook.md#moodwiresettingsdiffer

  - name: each limit that leaves data out, but not the window
    interval: 1m
    input_series:
      - {series: 'moodwire_join_evicted_total', values: 0x4 5x10}
      - {series: 'moodwire_forgotten_versions_total', values: 0x4 5x10}
      - {series: 'moodwire_training_evicted_labels_total', values: 0x4 5x10}
      - {series: 'moodwire_user_table_dropped_events_total{cause="cap"}', values: 0x4 5x10}
      - {series: 'moodwire_user_table_dropped_events_total{cause="memory"}', values: 0x4 5x10}
      - {series: 'moodwire_user_table_dropped_events_total{cause="window"}', values: 0+9x15}
      - {series: 'moodwire_user_subjects_left_out', values: 0x4 5x10}
    alert_rule_test:
      - {eval_time: 3m, alertname: MoodwireLimitReached}
      - eval_time: 10m
        alertname: MoodwireLimitReached
        exp_alerts:
          - exp_labels: {limit: join_memory_mb, severity: warning}
            exp_annotations:
              summary: Data is being left out because of the limit join_memory_mb.
              runbook: docs/runbook.md#moodwirelimitreached
          - exp_labels: {limit: versions_memory_mb, severity: warning}
            exp_annotations:
              summary: Data is being left out because of the limit versions_memory_mb.
              runbook: docs/runbook.md#moodwirelimitreached
          - exp_labels: {limit: training_buffer, severity: warning}
            exp_annotations:
              summary: Data is being left out because of the limit training_buffer.
              runbook: docs/runbook.md#moodwirelimitreached
          - exp_labels: {limit: users_max_events, severity: warning}
            exp_annotations:
              summary: Data is being left out because of the limit users_max_events.
              runbook: docs/runbook.md#moodwirelimitreached
          - exp_labels: {limit: users_memory_mb, severity: warning}
            exp_annotations:
              summary: Data is being left out because of the limit users_memory_mb.
              runbook: docs/runbook.md#moodwirelimitreached
          - exp_labels: {limit: users_max_subjects, severity: warning}
            exp_annotations:
              summary: Data is being left out because of the limit users_max_subjects.
              runbook: docs/runbook.md#moodwirelimitreached

  - name: workers that stay on different models, but not those in a swap
    interval: 1m
    input_series:
      - {series: 'moodwire_posts_model_info{pod="a", model="one"}', values: 1x30}
      - {series: 'moodwire_posts_model_info{pod="b", model="two"}', values: 1x30}
      - {series: 'moodwire_qa_model_info{pod="a", model="old"}', values: 1x3 stale}
      - {series: 'moodwire_qa_model_info{pod="b", model="new"}', values: 1x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: MoodwireModelsDiffer
        exp_alerts:
          - exp_labels: {kind: posts, severity: warning}
            exp_annotations:
              summary: The workers do not all serve the same posts model.
              runbook: docs/runbook.md#moodwiremodelsdiffer

  - name: a stored model that cannot be loaded
    interval: 1m
    input_series:
      - {series: 'moodwire_model_fallback{kind="posts"}', values: 0x3 1x10}
      - {series: 'moodwire_model_fallback{kind="qa"}', values: 0x7 1 0x7}
    alert_rule_test:
      - {eval_time: 3m, alertname: MoodwireModelDamaged}
      - eval_time: 10m
        alertname: MoodwireModelDamaged
        exp_alerts:
          - exp_labels: {kind: posts, severity: warning}
            exp_annotations:
              summary: A worker cannot load the posts model that it should serve.
              runbook: docs/runbook.md#moodwiremodeldamaged

  - name: a model that is past its expiry for hours, but not while it is being replaced
    interval: 1m
    input_series:
      - {series: 'moodwire_model_erasure_overdue{kind="posts"}', values: 1x150}
      - {series: 'moodwire_model_erasure_overdue{kind="qa"}', values: 0x100 1x50}
    alert_rule_test:
      - eval_time: 140m
        alertname: MoodwireErasureOverdue
        exp_alerts:
          - exp_labels: {kind: posts, severity: warning}
            exp_annotations:
              summary: A stored posts model may still hold what an erased user wrote.
              runbook: docs/runbook.md#moodwireerasureoverdue

  - name: a registry that stays away while workers restart, but not one that is away for a moment
    interval: 1m
    input_series:
      - {series: 'moodwire_schema_registry_up', values: 1 0 1x6 0 0 0 1 0 0 0 0 1 0 0}
    alert_rule_test:
      - {eval_time: 5m, alertname: MoodwireRegistryUnreachable}
      - eval_time: 18m
        alertname: MoodwireRegistryUnreachable
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Workers are waiting for the Schema Registry.
              runbook: docs/runbook.md#moodwireregistryunreachable

  - name: a user's event that did not fit
    interval: 1m
    input_series:
      - {series: 'moodwire_user_oversized_total{what="event"}', values: 0x4 1x10}
      - {series: 'moodwire_user_oversized_total{what="result"}', values: 0x15}
    alert_rule_test:
      - eval_time: 10m
        alertname: MoodwireUserDataTooLarge
        exp_alerts:
          - exp_labels: {what: event, severity: warning}
            exp_annotations:
              summary: A user's event was cut or left out to fit a Kafka topic.
              runbook: docs/runbook.md#moodwireuserdatatoolarge

  - name: many replies with no parent, but not a few
    interval: 1m
    input_series:
      - {series: 'moodwire_unjoined_links_total{role="users", kafka_topic="forum"}', values: 0+50x60}
      - {series: 'moodwire_consumed_messages_total{role="users", kafka_topic="forum"}', values: 0+100x60}
      - {series: 'moodwire_unjoined_links_total{role="users", kafka_topic="reddit"}', values: 0+50x60}
      - {series: 'moodwire_consumed_messages_total{role="users", kafka_topic="reddit"}', values: 0+1000x60}
    alert_rule_test:
      - eval_time: 50m
        alertname: MoodwireLinksUnjoined
        exp_alerts:
          - exp_labels: {role: users, kafka_topic: forum, severity: info}
            exp_annotations:
              summary: Many replies in forum give no link, because their parents never came.
              runbook: docs/runbook.md#moodwirelinksunjoined
