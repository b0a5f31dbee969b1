"""Everything in Redis: the queue, the cache, leases and wake-ups."""
