# The node's settings inside its container. docs/reference/node.md lists them all.
schema_version: 1

queue:
  folder: /var/lib/radcarve/queue

listen:
  host: 0.0.0.0         # The container's own addresses. compose.yaml does not publish this port.
  allowed_callers:
    - ae_title: ORTHANC

destination:
  protocol: c-store
  ae_title: ORTHANC
  host: orthanc
  port: 4242

monitoring:
  host: 0.0.0.0
