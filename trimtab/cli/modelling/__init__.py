"""Python models from existing CRDs."""
