# A trial site on one machine: thermo-pacs, PostgreSQL, Orthanc and OHIF. Its ports open on loopback alone.
# Put DATABASE_PASSWORD and ORTHANC_PASSWORD (letters and digits) in docker/.env, then: docker compose up --build
name: thermo-pacs

services:
  thermo-pacs:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      # This link stays within the compose network.
      DATABASE_URL: postgresql://thermo:${DATABASE_PASSWORD:?set it in docker/.env}@postgres/thermo?sslmode=disable
    volumes:
      - ./config.toml:/etc/thermo-pacs/config.toml:ro
      - /etc/localtime:/etc/localtime:ro  # or images that state no offset would be taken for UTC
    ports:
      - 127.0.0.1:11112:11112
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/readyz')"]
      start_period: 30s
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 35s
    restart: unless-stopped

  postgres:
    image: postgres:15-bookworm
    environment:
      POSTGRES_USER: thermo
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in docker/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=thermo]
      interval: 5s
    restart: unless-stopped

  orthanc:
    image: orthancteam/orthanc:25.12.3
    environment:
      DICOM_WEB_PLUGIN_ENABLED: "true"
      ORTHANC__DICOM_AET: PACS
      ORTHANC__AUTHENTICATION_ENABLED: "true"
      ORTHANC__REGISTERED_USERS: '{"viewer": "${ORTHANC_PASSWORD:?set it in docker/.env}"}'
    volumes:
      - archive:/var/lib/orthanc/db
    ports:
      - 127.0.0.1:8042:8042
    restart: unless-stopped

  ohif:
    build: ohif
    ports:
      - 127.0.0.1:3000:8080
    depends_on: [orthanc]
    restart: unless-stopped

networks:
  default:
    ipam:
      config:
        - subnet: 172.30.57.0/24

volumes:
  database:
  archive:
