# The RadCarve node beside Orthanc. Build the image with `make map`, then in this folder:
#     ORTHANC_PASSWORD=... docker compose up
# Every port is published on this machine's loopback only. See docs/reference/map.md.
name: radcarve

services:
  radcarve:
    image: radcarve:0.4.0
    pull_policy: never
    command: [serve, /etc/radcarve/node.yaml]
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:11180:11180  # /health and /metrics
    volumes:
      - ./node.yaml:/etc/radcarve/node.yaml:ro,z
      - queue:/var/lib/radcarve
    healthcheck:
      # Not /health, which also fails while the PACS is down.
      test: [CMD, python3, -c, "import socket; socket.create_connection(('127.0.0.1', 11112)).close()"]
      interval: 10s
      start_period: 60s

  orthanc:
    image: docker.io/orthancteam/orthanc:24.12.0
    restart: unless-stopped
    depends_on:
      radcarve:
        condition: service_healthy
    environment:
      ORTHANC__REGISTERED_USERS: '{"orthanc": "${ORTHANC_PASSWORD:?choose a password for Orthanc}"}'
    ports:
      - 127.0.0.1:8042:8042  # its web pages
      - 127.0.0.1:4242:4242  # DICOM
    volumes:
      - ./orthanc.json:/etc/orthanc/orthanc.json:ro,z
      - ./route.lua:/etc/orthanc/route.lua:ro,z
      - orthanc:/var/lib/orthanc/db

volumes:
  queue:
  orthanc:
