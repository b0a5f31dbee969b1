"""The secrets that a task names, and how they reach its pods."""
