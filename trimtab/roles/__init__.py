"""What every role does besides its work: start-up, heartbeats and probes."""
