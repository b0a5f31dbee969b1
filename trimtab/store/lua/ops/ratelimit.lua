-- Tokens for API requests. A bucket is the time at which it will be full again. Nothing is
-- reserved, so that a slow controller's waiters cannot use up the future of the fleet's bucket.
--
-- A caller gets one for each thread that waits. While a bucket is over half full, it gets spare
-- tokens too, which saves it round trips.

local call = require('call')

local ops = {}

function ops.take_tokens(request)
  local now, rate = call.microseconds / 1000, call.key('rate')
  local granted, wait, full_at = request.wanted, 0, {}
  for i, bucket in ipairs(request.buckets) do
    local interval = 1000 / bucket.qps
    full_at[i] = math.max(tonumber(redis.call('HGET', rate, bucket.name)) or 0, now)
    local available = bucket.size - (full_at[i] - now) / interval
    wait = math.max(wait, (1 - available) * interval)
    local share = math.max(math.min(available, request.needed), available - bucket.size / 2)
    granted = math.min(granted, math.max(1, math.floor(share)))
  end
  -- Doubles near the present resolve a quarter of a microsecond.
  if wait > 0.001 then
    return { wait = wait }
  end
  for i, bucket in ipairs(request.buckets) do
    redis.call('HSET', rate, bucket.name, full_at[i] + granted * 1000 / bucket.qps)
  end
  return { granted = granted }
end

return ops
