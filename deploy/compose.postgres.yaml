# PostgreSQL with pgvector, for a base. docs/postgres.md has the steps.
name: ego3d

services:
  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    command: [postgres, -c, shared_buffers=2GB, -c, max_wal_size=4GB]
    shm_size: 1gb
    environment:
      POSTGRES_USER: ego3d
      POSTGRES_DB: fleet
      POSTGRES_PASSWORD_FILE: /run/secrets/password
    secrets: [password]
    ports:
      # Only this machine can connect. For others, give its address here, and turn on TLS.
      - 127.0.0.1:5432:5432
    volumes:
      - data:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ego3d, --dbname=fleet]
      interval: 5s

secrets:
  password:
    environment: EGO3D_PASSWORD

volumes:
  data:
