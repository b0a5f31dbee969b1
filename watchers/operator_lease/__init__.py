"""The Kubernetes Leases that keep a replaced operator, or a second fleet, from writing too."""
