# A gateway on PostgreSQL. In this folder: echo "DATABASE_PASSWORD=$(openssl rand -hex 24)" > .env; docker compose up -d
services:
  gateway:
    build: ../..
    command: [serve, --host, 0.0.0.0, --config, /etc/sablegw.yaml]
    environment:
      SABLE_DATABASE_URL: postgres://sablegw:${DATABASE_PASSWORD:?set it in .env}@database/sablegw
      # The host's name would change with each new container, and start a new chain.
      SABLE_NODE_ID: gateway
    ports: ["127.0.0.1:8787:8787"]
    volumes:
      # Holds the master key. Keep a copy: the database's credentials cannot be read without it.
      - home:/data
      - ./sablegw.yaml:/etc/sablegw.yaml:ro
    depends_on:
      database: { condition: service_healthy }
    # Calls in flight get 20 s to finish.
    stop_grace_period: 30s
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: sablegw
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sablegw]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  home:
  database:
