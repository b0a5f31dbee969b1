"""What people ask of a running fleet: its status, and why an object is where it is."""
