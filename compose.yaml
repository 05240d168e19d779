services:
  mnemogram:
    build:
      context: .
      target: ${IMAGE_TARGET:-slim}
    restart: unless-stopped
    init: true
    env_file: .env
    # These win over .env, which may also serve a run outside Docker.
    environment:
      DATA_DIR: /data
      HF_HOME: /models
      HTTP_PORT: "8080"
    volumes:
      - data:/data
      - backups:/backups
      - models:/models
    # For a model server on the host, such as Ollama.
    extra_hosts: ["host.docker.internal:host-gateway"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: &logging
      driver: json-file
      options:
        max-size: 10m
        max-file: "3"

  # Web search, started only with COMPOSE_PROFILES=search. See docs/install.md.
  searxng:
    profiles: [search]
    image: docker.io/searxng/searxng:latest
    restart: unless-stopped
    volumes: ["./examples/searxng/settings.yml:/etc/searxng/settings.yml:ro"]
    security_opt: ["no-new-privileges:true"]
    logging: *logging

volumes:
  data:
  backups:
  models:
