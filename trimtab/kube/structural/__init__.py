"""CRDs and their structural schemas, as the API server reads them. Pure."""
