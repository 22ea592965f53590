schema_version: 1
queue: {folder: queue, max_images: 500, min_free_mb: 0, keep_hours: 48, remember_days: 30}
listen:
  ae_title: RADCARVE
  host: localhost
  port: 21112
  max_associations: 4
  allowed_callers:
    - {ae_title: MODALITY, address: 127.0.0.0/8}
    - ae_title: PACS
shadow: false
destination: {protocol: c-store, ae_title: PACS, host: 127.0.0.1, port: 24242, timeout_seconds: 120}
retry: {first_seconds: 0.5, max_seconds: 2}
model: {path: models/with-head, device: cpu, precision: exact, timeout_seconds: 600}
results:
  send: sr, narrative, sc
  explain_skips: [child, lateral-view]
  sr_series_number: 801
  sr_series_description: Regions (draft)
  narrative_series_number: 802
  narrative_series_description: Report (draft)
  sc_series_number: 803
  sc_series_description: Overlay (draft)
  not_analysed_series_number: 804
  not_analysed_series_description: Not analysed
monitoring: {host: 127.0.0.1, port: 21180}
