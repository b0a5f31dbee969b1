-- Tokens for API requests. A bucket is the time at which it will be full again. Nothing is
-- reserved, so that a slow controller's waiters cannot use up the future of the fleet's bucket.
--
-- While a bucket is over half full, a caller gets spare tokens too, which saves it round trips.

function ops.take_tokens()
  local precise_now = clock[1] * 1000 + clock[2] / 1000
  local granted, wait, full_at = request.wanted, 0, {}
  for i, bucket in ipairs(request.buckets) do
    local interval = 1000 / bucket.qps
    full_at[i] = math.max(tonumber(redis.call('HGET', key('rate'), bucket.name)) or 0, precise_now)
    local available = bucket.size - (full_at[i] - precise_now) / interval
    wait = math.max(wait, (1 - available) * interval)
    granted = math.min(granted, math.max(1, math.floor(available - bucket.size / 2)))
  end
  -- Doubles near the present resolve a quarter of a microsecond.
  if wait > 0.001 then
    return { wait = wait }
  end
  for i, bucket in ipairs(request.buckets) do
    redis.call('HSET', key('rate'), bucket.name, full_at[i] + granted * 1000 / bucket.qps)
  end
  return { granted = granted }
end
