# The server on PostgreSQL, with mailpit catching its mail. docs/operations.md says how to write .env.
name: byleave

services:
  server:
    build: .
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15s
    ports: ["127.0.0.1:8470:8470"]
    environment:
      BYLEAVE_SECRET: ${BYLEAVE_SECRET:?put one from `openssl rand -hex 32` in .env}
      BYLEAVE_DATABASE_URL: postgres://byleave:${POSTGRES_PASSWORD:?put one from `openssl rand -hex 16` in .env}@postgres/byleave
      BYLEAVE_PUBLIC_URL: ${BYLEAVE_PUBLIC_URL:-http://127.0.0.1:8470}
      BYLEAVE_SMTP_URL: ${BYLEAVE_SMTP_URL:-smtp://mailpit:1025?tls=opportunistic}
      BYLEAVE_MAIL_FROM: ${BYLEAVE_MAIL_FROM:-Byleave <byleave@localhost>}
    depends_on:
      postgres: { condition: service_healthy }
      mailpit: { condition: service_started }

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: byleave
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one from `openssl rand -hex 16` in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the image's first, temporary server does not listen on.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, byleave]
      interval: 2s
      retries: 30

  # Whoever can open its page can follow approval links, so it is for trying Byleave out.
  mailpit:
    image: axllent/mailpit
    restart: unless-stopped
    ports: ["127.0.0.1:8025:8025"]

volumes:
  database:
