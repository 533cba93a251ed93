# A whole cluster on one machine; see docs/cluster.md.
#
#   docker compose up --build --detach --scale worker=3
#
# Temporal has no authentication here, and whoever reaches it can start episodes. Keep every port on loopback.
name: pawl

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-probe: &probe
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 2m

x-database-password: &database-password ${PAWL_DATABASE_PASSWORD:?Put a password of letters and digits in .env}

x-s3-account: &s3-account
  AWS_ACCESS_KEY_ID: pawl
  AWS_SECRET_ACCESS_KEY: ${PAWL_S3_SECRET:?Put a secret of letters and digits in .env}

x-cluster: &cluster
  <<: *s3-account
  AWS_ENDPOINT_URL: http://store:8333
  AWS_EC2_METADATA_DISABLED: "true"
  PAWL_STORE: s3://pawl
  TEMPORAL_ADDRESS: temporal:7233

services:
  postgres:
    <<: *confined
    image: postgres:16.13-bookworm
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *database-password
    networks: [database]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *probe
      # Over TCP, because the server that creates the database listens only on a socket and then restarts.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]

  schema:
    <<: *confined
    image: temporalio/admin-tools:1.31.2
    command: [sh, /pawl/update-schema.sh, /etc/temporal/schema]
    environment:
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: *database-password
    networks: [database]
    volumes: ["./temporal/update-schema.sh:/pawl/update-schema.sh:ro"]
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    <<: *confined
    image: temporalio/server:1.31.2
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      # It cannot be changed once the database exists.
      NUM_HISTORY_SHARDS: "16"
      BIND_ON_IP: 0.0.0.0
      # Its four services are one process. Otherwise they would look for each other on one of the two networks.
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1
      DYNAMIC_CONFIG_FILE_PATH: /pawl/dynamic-config.yaml
    networks: [default, database]
    ports: ["127.0.0.1:7233:7233"]
    volumes: ["./temporal/dynamic-config.yaml:/pawl/dynamic-config.yaml:ro"]
    healthcheck:
      <<: *probe
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
    depends_on:
      schema: { condition: service_completed_successfully }

  ui:
    <<: *confined
    image: temporalio/ui:2.49.1
    user: temporal
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      <<: *probe
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
    depends_on:
      temporal: { condition: service_healthy }

  store:
    <<: *confined
    image: chrislusf/seaweedfs:4.18
    user: "1000:1000"
    restart: unless-stopped
    # Only the S3 gateway asks for credentials, so only it listens beyond the container.
    command: [server, -ip=127.0.0.1, -master.telemetry=false, -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
    environment: *s3-account
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["store:/data"]
    healthcheck:
      <<: *probe
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8333/healthz"]

  prepare:
    <<: *confined
    build: .
    entrypoint: [node, /opt/pawl/temporal/prepare.js]
    environment: *cluster
    depends_on:
      temporal: { condition: service_healthy }
      store: { condition: service_healthy }

  worker:
    build: .
    command: [worker, --policy=/pawl-policy.yaml, --drain=5m, "--metrics=0.0.0.0:9464"]
    restart: unless-stopped
    stop_grace_period: 5m30s
    init: true
    read_only: true
    cap_drop: [ALL]
    # The sandbox needs no capability. It must be able to make user namespaces, and to mount in them, /proc included.
    security_opt:
      - no-new-privileges:true
      - seccomp=./temporal/worker-seccomp.json
      - apparmor=unconfined
      - systempaths=unconfined
    environment:
      <<: *cluster
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      GITHUB_TOKEN:
      GIT_CONFIG_COUNT: "1"
      GIT_CONFIG_KEY_0: credential.https://github.com.helper
      GIT_CONFIG_VALUE_0: '!printf "username=x-access-token\npassword=%s\n" "$$GITHUB_TOKEN"; :'
    tmpfs: [/tmp]
    volumes:
      # Without a name, so that each worker has a home of its own.
      - /var/lib/pawl
      # Shared, so that a timed run has the machine to itself.
      - lock:/run/pawl-lock
      - ./temporal/policy.yaml:/pawl-policy.yaml:ro
    healthcheck:
      <<: *probe
      interval: 30s
      test: [CMD, node, /opt/pawl/temporal/worker-health.js, "http://127.0.0.1:9464/metrics"]
    depends_on:
      prepare: { condition: service_completed_successfully }

networks:
  database: { internal: true }

volumes:
  database:
  store:
  lock:
