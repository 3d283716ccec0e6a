# docker compose -f docker/compose.yaml up --build, and then open http://localhost:3000.
# This is for trying Moodwire out: nothing has a password, so every port is on loopback only.
name: moodwire

x-moodwire: &moodwire
  build: {context: .., dockerfile: docker/Dockerfile}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    kafka: {condition: service_healthy}

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # The sample traffic and its results come to 4 GB an hour.
      KAFKA_LOG_RETENTION_BYTES: 134217728
      KAFKA_LOG_SEGMENT_BYTES: 67108864
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      start_period: 60s

  worker:
    <<: *moodwire
    deploy: {replicas: 2}
    environment:
      MOODWIRE_BOOTSTRAP_SERVERS: kafka:19092
      MOODWIRE_SUBJECTS: '{"gadgets": {"keywords": ["laptop", "tablet", "app"]}, "travel": {"keywords": ["flight", "hotel", "ferry"]}}'
      # So that there is a retraining to see. The sample posts are too alike to learn topics from.
      MOODWIRE_RETRAIN_INTERVAL: 60
      MOODWIRE_TRAINING_SAMPLE: 0
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:6066/healthz')"]
      start_period: 60s

  traffic:
    <<: *moodwire
    command: [python, -m, stream_app.demo.traffic]
    environment:
      MOODWIRE_BOOTSTRAP_SERVERS: kafka:19092

  prometheus:
    image: prom/prometheus:v2.53.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/rules.yaml:/etc/monitoring/rules.yaml:ro

  grafana:
    image: grafana/grafana:11.6.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/moodwire/dashboards/moodwire-sentiment.json
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/moodwire.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/moodwire.yaml:ro
      - ../monitoring/dashboards:/etc/moodwire/dashboards:ro
