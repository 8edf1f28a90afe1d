# The whole fleet on one host. docs/deploy.md says what to put in .env.
name: ordertally

# A name with no value takes it from .env or the shell, and otherwise keeps its default.
x-settings: &settings
  REDIS_URL: redis://redis:6379
  KEY_PREFIX:
  HASH_TAGS:
  TIME_ZONE:
  RETENTION:
  # No longer settings. They are passed on so that a process can refuse them.
  ORDER_RETENTION:
  BOARD_RETENTION:
  SESSION_IDLE:
  SESSION_LIMIT:
  CURRENCY:
  CURRENCY_DECIMALS:
  VERIFY_PER_DAY:
  PUBLIC_SELLERS:
  QUESTION_TIMEOUT:
  SHOP_POLL:
  SHOP_REREAD:
  SHOP_TIMEOUT:
  CONCURRENCY:
  BULK_JOBS:
  JOB_ATTEMPTS:
  JOB_TIMEOUT:
  FAILED_RETENTION:
  STUCK_AFTER:
  LOG_LEVEL:
  LOG_FORMAT:

# The image brings the health check. Workers publish no port, so any of them can be scaled.
x-process: &process
  build: .
  environment: *settings
  depends_on:
    redis:
      condition: service_healthy
  # A stuck worker exits, and relies on this.
  restart: unless-stopped
  stop_grace_period: 25s
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  redis:
    image: redis:8-alpine
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
    # For producers and readers on this host. It has no password, so keep it on loopback.
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      # While it loads its file, Redis answers with an error.
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 2m

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: ordertally
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/inventory.sql:/docker-entrypoint-initdb.d/inventory.sql:ro
    restart: unless-stopped
    healthcheck:
      # Over TCP, as the server that runs the first SQL listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ordertally]
      interval: 5s
      start_period: 1m

  web:
    <<: *process
    command: [work, web]
    ports: ["${WEB_BIND:-127.0.0.1}:${WEB_PORT:-3000}:3000"]
    environment:
      <<: *settings
      API_KEY: ${API_KEY:?set it in .env}
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?set it in .env}
      READ_API_KEY:
      LINK_SECRET:
      PUBLIC_URL:
      PUBLIC_MARKET:
      PUBLIC_ATTRIBUTES:
      PUBLIC_MIN:
      SECRET_KEY:

  purchase:
    <<: *process
    command: [work, purchase]

  delist:
    <<: *process
    command: [work, delist]

  shop:
    <<: *process
    command: [work, shop]
    environment:
      <<: *settings
      SECRET_KEY:
      ORDER_SOURCE:
      ORDER_TABLE:
      PRODUCT_TABLE:
      SOURCE_POLL:

  vote:
    <<: *process
    command: [work, vote]

  follow:
    <<: *process
    command: [work, follow]

  session:
    <<: *process
    command: [work, session]

  session-cleanup:
    <<: *process
    command: [work, session-cleanup]

  cache-row:
    <<: *process
    command: [work, cache-row]
    environment:
      <<: *settings
      ROW_SOURCE: ${ROW_SOURCE:-postgres://ordertally@postgres/ordertally}
      # The sample's password, outside the URL, where it would need percent-encoding. Compose has no "else empty", so
      # any other ROW_SOURCE gets its own URL here, which tells it nothing.
      PGPASSWORD: ${ROW_SOURCE:-${POSTGRES_PASSWORD}}
      ROW_TABLE: ${ROW_TABLE:-inventory}
      ROW_KEY:
      ROW_TIMEOUT:
      ROW_CONCURRENCY:
    depends_on:
      redis:
        condition: service_healthy
      postgres:
        condition: service_healthy

  rollup:
    <<: *process
    command: [work, rollup]
    environment:
      <<: *settings
      ROLLUP_MEMORY:
      ROLLUP_DIR:
    # Its file is a cache, so each container has a volume of its own, and starts afresh if that is lost.
    volumes: [/app/home]

  scheduler:
    <<: *process
    command: [work, scheduler]

volumes:
  redis:
  postgres:
