schema_version: 1
queue:
  folder: queue
listen:
  tls: {certificate: node.pem, key: node.pem, ca: ca.pem}
destination:
  protocol: stow-rs
  url: https://127.0.0.1:28443/dicom-web/studies
  username: radcarve
  password_file: password.txt
  tls: {ca: ca.pem}
retry:
model: {precision: fast}
results: {send: [sr]}
