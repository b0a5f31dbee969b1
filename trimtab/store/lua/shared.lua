-- Controllers' own metrics, which outlive epochs, and their shared values, which do not.

local MOST_SERIES = 10000

local function drop_series(series)
  redis.call('HDEL', ROOT .. 'counters', series)
  redis.call('HDEL', ROOT .. 'histograms', series)
  redis.call('ZREM', ROOT .. 'counted', series)
end

local function touch_series(series)
  redis.call('ZADD', ROOT .. 'counted', now, series)
  if redis.call('ZCARD', ROOT .. 'counted') > MOST_SERIES then
    drop_series(redis.call('ZRANGE', ROOT .. 'counted', 0, 0)[1])
  end
  return {}
end

function ops.count()
  redis.call('HINCRBY', ROOT .. 'counters', request.series, 1)
  return touch_series(request.series)
end

-- A series is one field, so that its buckets and its sum are dropped together.
function ops.observe()
  local counts = decoded(redis.call('HGET', ROOT .. 'histograms', request.series))
  counts[request.bound] = (tonumber(counts[request.bound]) or 0) + 1
  counts.sum = (tonumber(counts.sum) or 0) + request.value
  redis.call('HSET', ROOT .. 'histograms', request.series, cjson.encode(counts))
  return touch_series(request.series)
end

function ops.share()
  redis.call('SET', key(request.place), ARGV[FIRST_BODY], 'PX', request.for_ms)
  return {}
end

function ops.shared()
  bodies[1] = redis.call('GET', key(request.place)) or nil
  return {}
end
