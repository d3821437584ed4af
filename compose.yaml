# The API, Ollama and a seeded PostgreSQL. Set the three secrets in .env first: see .env.example.
x-api: &api
  build: .
  image: nl2sql:local
  pull_policy: build
  environment:
    OLLAMA_HOST: http://ollama:11434
    OLLAMA_MODEL: ${OLLAMA_MODEL:-qwen3:8b}
    NL2SQL_API_TOKEN: ${NL2SQL_API_TOKEN:?Set it in .env}
    PGPASSWORD: ${READER_PASSWORD:?Set it in .env}
  volumes:
    - data:/data

services:
  api:
    <<: *api
    command: [serve, --host, 0.0.0.0, --source, "postgresql://reader@postgres/library"]
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      postgres: { condition: service_healthy }
      prepare: { condition: service_completed_successfully }

  # Downloads the models the first time.
  prepare:
    <<: *api
    command: [doctor, --prepare]
    depends_on:
      ollama: { condition: service_healthy }

  ollama:
    image: ollama/ollama:0.24.0
    environment:
      OLLAMA_NO_CLOUD: "1"
    volumes:
      - ollama:/root/.ollama
    healthcheck:
      test: [CMD, ollama, list]
      interval: 5s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_DB: library
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      READER_PASSWORD: ${READER_PASSWORD:?Set it in .env}
    volumes:
      - ./deploy/seed.sql:/docker-entrypoint-initdb.d/seed.sql:ro
    healthcheck:
      # Over TCP, which opens only once the seed has been loaded.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s

volumes:
  data:
  ollama:
