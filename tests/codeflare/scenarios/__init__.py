"""What users see, on a real fleet. `sNN` is an acceptance scenario; `tNNN` an upstream issue."""
