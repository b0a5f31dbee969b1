-- What reconciles keep beside their objects: their own metrics, and shared values.

local call = require('call')
local memory = require('memory')
local series = require('series')

local ops = {}

function ops.count(request)
  redis.call('HINCRBY', series.COUNTERS, request.series, 1)
  series.touch(request.series)
end

-- A series is one field, so that its buckets and its sum are dropped together.
function ops.observe(request)
  local counts = call.decoded(redis.call('HGET', series.HISTOGRAMS, request.series))
  counts[request.bound] = (tonumber(counts[request.bound]) or 0) + 1
  counts.sum = (tonumber(counts.sum) or 0) + request.value
  redis.call('HSET', series.HISTOGRAMS, request.series, cjson.encode(counts))
  series.touch(request.series)
end

-- A shared value may be lost at any time, but an older one must not stand in for it.
function ops.share(request)
  if memory.is_full() then
    redis.call('DEL', call.key(request.place))
  else
    redis.call('SET', call.key(request.place), call.next_body(), 'PX', request.for_ms)
  end
end

function ops.shared(request)
  call.bodies[1] = redis.call('GET', call.key(request.place)) or nil
end

return ops
