"""The network: TLS, logins, DICOMweb, C-STORE, FHIR and MLLP, for the node, fetching and the label app."""
