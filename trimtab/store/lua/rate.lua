-- Permission to send one API request: the lease still holds, and each bucket has a token.
-- A bucket is the time at which it will be full again. Nothing is reserved, so that a slow
-- controller's waiters cannot use up the future of the fleet's bucket.

function ops.permit()
  local left = request.lease and lease_left(request.lease)
  if request.lease and not left then
    return { lost = true }
  end
  local precise_now = clock[1] * 1000 + clock[2] / 1000
  local wait, full_at = 0, {}
  for i, bucket in ipairs(request.buckets) do
    local interval = 1000 / bucket.qps
    local stored = tonumber(redis.call('HGET', key('rate'), bucket.name)) or 0
    full_at[i] = math.max(stored, precise_now) + interval
    wait = math.max(wait, full_at[i] - precise_now - bucket.burst * interval)
  end
  -- Doubles near the present resolve a quarter of a microsecond.
  if wait > 0.001 then
    return { wait = wait }
  end
  for i, bucket in ipairs(request.buckets) do
    redis.call('HSET', key('rate'), bucket.name, full_at[i])
  end
  return { lease_left = left }
end
