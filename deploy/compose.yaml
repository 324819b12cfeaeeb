# The whole stack on one machine; see docs/deploy.md. A variable without a value comes from .env.
name: copmht

x-copmht: &copmht
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 1m
  logging: &logging { driver: local }  # the default driver's files grow without end
  depends_on:
    kafka: { condition: service_healthy }
  healthcheck: &healthcheck
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/readyz')"]
    interval: 15s
    timeout: 10s
    retries: 4
    start_period: 2m

x-environment: &environment
  COPMHT_KAFKA: kafka:19092
  COPMHT_METRICS_HOST: 0.0.0.0
  COPMHT_METRICS_PORT: 9464

services:
  kafka:
    image: apache/kafka:4.3.2
    restart: unless-stopped
    logging: *logging
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    healthcheck:
      <<: *healthcheck
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "127.0.0.1:9092"]
      timeout: 30s

  producer:
    <<: *copmht
    command: [produce, --feeds]
    volumes: ["producer:/data"]
    environment:
      <<: *environment
      COPMHT_QUERY:
      COPMHT_FEED:
      COPMHT_FLICKR_KEY:

  consumer:
    <<: *copmht
    command: [consume]
    environment: *environment

  alerts:
    <<: *copmht
    command: [alerts]
    environment:
      <<: *environment
      COPMHT_WEBHOOK:
      COPMHT_NOTIFY:
      COPMHT_WEB_URL: ${COPMHT_WEB_URL:-http://localhost:8740}

  web:
    <<: *copmht
    command: [serve, --host, 0.0.0.0, --port, "8740", --metrics-url, "http://consumer:9464/metrics"]
    ports: ["127.0.0.1:8740:8740"]
    volumes: ["web:/data"]
    environment:
      <<: *environment
      COPMHT_TOKEN: ${COPMHT_TOKEN:?set it in deploy/.env, as deploy/env.example shows}
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8740/healthz')"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    logging: *logging
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    logging: *logging
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      prometheus: { condition: service_healthy }
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env, as deploy/env.example shows}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/events.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  producer:
  web:
  prometheus:
  grafana:
