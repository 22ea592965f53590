# The MONAI Application Package's description. `make map` and `monai-deploy package` both build the manifests from it.
application:
  title: RadCarve
  version: 0.4.0
  input-formats: [file]
  output-formats: [file]

resources:
  cpu: 1
  gpu: 0  # None is required. One is used when the container is given it.
  memory: 4Gi
