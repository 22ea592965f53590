schema_version: 1
queue: {folder: queue, min_free_mb: 0, keep_hours: 48, remember_days: 30, record_days: 36500}
listen: {port: 21112}
shadow: false
destinations:
  pacs: {protocol: c-store, ae_title: PACS, host: 127.0.0.1, port: 24242, timeout_seconds: 120}
  archive: {protocol: stow-rs, url: "http://127.0.0.1:24243", max_connections: 2}
  ris:
    protocol: mllp
    host: 127.0.0.1
    port: 24244
    sending_application: DRAFTS
    sending_facility: RESEARCH
    receiving_application: RIS
    receiving_facility: HOSPITAL
    processing_id: T
  ehr: {protocol: fhir, url: "http://127.0.0.1:24245/fhir"}
delivery: {max_connections: 1}
retry: {first_seconds: 0.5, max_seconds: 2}
model: {path: model, device: cpu, timeout_seconds: 600}
monitoring: {port: 21180}
