"""What a role serves besides its work: probes and metrics."""
