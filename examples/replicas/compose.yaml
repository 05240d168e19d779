# PostgreSQL, two replicas and a TLS proxy. docs/operations.md explains it. From the repository's root:
#   docker compose --env-file .env --file examples/replicas/compose.yaml up --detach --build
name: mnemogram-replicas

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options:
      max-size: 10m
      max-file: "3"

x-replica: &replica
  <<: *service
  build:
    context: ../..
    target: ${IMAGE_TARGET:-slim}
  init: true
  cap_drop: [ALL]
  extra_hosts: ["host.docker.internal:host-gateway"]
  env_file: ../../.env
  environment:
    DATABASE_URL: postgresql://mnemogram@postgres/mnemogram
    PGPASSWORD: ${POSTGRES_PASSWORD}
    WEBHOOK_URL: https://${DOMAIN:?set DOMAIN in .env to the public name of this server}/telegram
    HF_HOME: /models
    HTTP_PORT: "8080"
  volumes:
    - models:/models
  depends_on:
    postgres:
      condition: service_healthy

services:
  first: *replica

  # Docker fills a new volume from the image as it creates a container, and fails if two do so at once.
  # So only the first replica fills it. Give any further one these same lines.
  second:
    <<: *replica
    volumes:
      - { type: volume, source: models, target: /models, volume: { nocopy: true } }
    depends_on:
      postgres:
        condition: service_healthy
      first:
        condition: service_started

  postgres:
    <<: *service
    image: pgvector/pgvector:pg18
    # A failed statement's details can quote what someone said.
    command: [postgres, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: mnemogram
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s
      retries: 20

  proxy:
    <<: *service
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

volumes:
  certificates:
  database:
  models:
