"""Everything in Redis: the work queue, the cache, leader locks and wake-ups."""
