schema_version: 1
queue: {folder: queue, record_days: 0}
destinations:
  ris: {protocol: MLLP, host: 127.0.0.1, port: 24244, tls: {ca: ca.pem, certificate: node.pem, key: node.pem}}
  ehr: {protocol: fhir, url: "https://127.0.0.1:24245/fhir/metadata", token_file: password.txt, tls: {ca: ca.pem}}
