"""What users see, on a real fleet."""
