"""The queue: one decision, for all wrappers, of who is admitted and who is evicted."""
