-- Controllers' own metrics, which outlive epochs. A sorted set says when each series was last used.

local call = require('call')

local series = {
  COUNTERS = call.ROOT .. 'counters',
  HISTOGRAMS = call.ROOT .. 'histograms',
  USED = call.ROOT .. 'counted',
}

local MOST_SERIES = 10000

function series.drop(name)
  redis.call('HDEL', series.COUNTERS, name)
  redis.call('HDEL', series.HISTOGRAMS, name)
  redis.call('ZREM', series.USED, name)
end

function series.touch(name)
  redis.call('ZADD', series.USED, call.now, name)
  if redis.call('ZCARD', series.USED) > MOST_SERIES then
    series.drop(redis.call('ZRANGE', series.USED, 0, 0)[1])
  end
end

return series
