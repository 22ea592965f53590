# radcarve serve node.yaml
# Paths are relative to this file. docs/reference/node.md lists every setting.
schema_version: 1

queue:
  folder: queue         # Holds patient data. Put it on a local disk.
  keep_hours: 24
  record_days: 400      # For `radcarve audit queue`. A record has no name or pixels.

listen:
  ae_title: RADCARVE
  host: 127.0.0.1       # 0.0.0.0 to be reached from other machines
  port: 11112
  allowed_callers:
    - ae_title: PACS
      address: 127.0.0.1
  # tls:
  #   certificate: node.pem
  #   key: node.key
  #   ca: hospital-ca.pem

# Results stay in queue/shadow until this is false.
shadow: true

# Your own thresholds, wording and priority findings.
# site: site.yaml

# Each has a name of your choice. Keep the name while results wait for it.
destinations:
  pacs:
    protocol: c-store
    ae_title: PACS
    host: 127.0.0.1
    port: 4242
    honours_rejection_notes: false    # If false, /health asks you to delete a withdrawn draft by hand.

  # archive:
  #   protocol: stow-rs
  #   url: https://pacs.example.org/dicom-web
  #   token_file: token.txt

  # ris:                # Gets an HL7 ORU^R01 message.
  #   protocol: mllp
  #   host: ris.example.org
  #   port: 2575
  #   receiving_application: RIS
  #   receiving_facility: HOSPITAL

  # ehr:                # Gets a DiagnosticReport with its Observations.
  #   protocol: fhir
  #   url: https://ehr.example.org/fhir
  #   token_file: token.txt
  #   patient_system: https://hospital.example.org/mrn
  #   patient_reference: true

delivery:
  quiet_seconds: 30     # A RIS or FHIR server gets one message for a study, this long after its last image.
  max_age_days: 2       # An older study gets none.

results:
  send: [sr, narrative, sc]
  sr_series_number: 9001
  sr_series_description: RadCarve regions (unverified draft)

monitoring:
  port: 11180
