-- What a limit on outside calls allows now. A bucket is one limit, or one key of it: `NAME:DIGEST`.
--
-- Its hash holds qps, burst and concurrency (as its latest caller had them), full_at (when it will
-- have all its tokens again), held_until and label (the key, sealed). Its places are the calls that
-- are under way, each until it expires.

local call = require('call')
local controllers = require('controllers')
local epoch = require('epoch')

local buckets = {}

local NUMBERS = { 'qps', 'burst', 'concurrency', 'full_at', 'held_until' }
local KEPT_MS = 60 * 1000
-- Longer than an outage that a call could live through.
local PLACES_KEPT_MS = 3600 * 1000

buckets.now = call.microseconds / 1000

function buckets.name_of(id)
  return string.match(id, '^[^:]*')
end

function buckets.load(id)
  local bucket = { id = id }
  for i, value in ipairs(redis.call('HMGET', call.key('limit', id), unpack(NUMBERS))) do
    bucket[NUMBERS[i]] = tonumber(value)
  end
  bucket.held_until = bucket.held_until or 0
  return bucket
end

function buckets.declare(bucket, limit, label)
  if bucket.qps ~= limit.qps or bucket.burst ~= limit.burst or bucket.concurrency ~= limit.concurrency then
    bucket.qps, bucket.burst, bucket.concurrency = limit.qps, limit.burst, limit.concurrency
    -- What is owed under a slower rate would otherwise still be waited for.
    local empty_at = buckets.now + bucket.burst * buckets.interval(bucket)
    if bucket.full_at and bucket.full_at > empty_at then
      bucket.full_at = empty_at
      redis.call('HSET', call.key('limit', bucket.id), 'full_at', empty_at)
    end
    redis.call('HSET', call.key('limit', bucket.id), 'qps', limit.qps or '', 'burst', limit.burst,
      'concurrency', limit.concurrency or '', 'label', label)
  end
end

function buckets.interval(bucket)
  return bucket.qps and 1000 / bucket.qps or 0
end

-- What was spent before this epoch is unknown, so a bucket starts empty with it. After a hold-off
-- it has one token.
local function full_at(bucket)
  local interval, burst = buckets.interval(bucket), bucket.burst or 1
  local stored = bucket.full_at or epoch.opens_at - call.fleet.lease + burst * interval
  return math.max(stored, buckets.now, bucket.held_until + (burst - 1) * interval)
end

-- Milliseconds until the rate allows the `nth` call from now.
function buckets.wait_for(bucket, nth)
  return math.max(full_at(bucket) + (nth - (bucket.burst or 1)) * buckets.interval(bucket) - buckets.now, 0)
end

-- How many calls the rate allows in the next `milliseconds`.
function buckets.tokens_within(bucket, milliseconds)
  if bucket.held_until > buckets.now + milliseconds then
    return 0
  end
  local ahead = buckets.now + milliseconds - full_at(bucket)
  return bucket.qps and math.floor(bucket.burst + ahead / buckets.interval(bucket)) or math.huge
end

-- In an outage no place is renewed, though its call goes on. So an expired one is believed only
-- once workers have reached Redis for a whole lease.
local function is_expiry_believed()
  for _, controller in ipairs(controllers.all()) do
    if controllers.served_for(controller) >= call.fleet.lease then
      return true
    end
  end
end

function buckets.free_places(bucket)
  if not bucket.concurrency then
    return math.huge
  end
  local places = call.key('places', bucket.id)
  if redis.call('ZCOUNT', places, '-inf', call.now) > 0 and is_expiry_believed() then
    redis.call('ZREMRANGEBYSCORE', places, '-inf', call.now)
  end
  return bucket.concurrency - redis.call('ZCARD', places)
end

-- The bucket's own, and those of the whole limit, which only the metrics read.
local function place_sets(id)
  return { call.key('places', id), call.key('places', buckets.name_of(id)) }
end

function buckets.hold_place(id, place)
  for _, places in ipairs(place_sets(id)) do
    redis.call('ZREMRANGEBYSCORE', places, '-inf', call.now - PLACES_KEPT_MS)
    redis.call('ZADD', places, call.now + call.fleet.lease, place)
    redis.call('PEXPIRE', places, PLACES_KEPT_MS)
  end
end

function buckets.release_place(id, place)
  for _, places in ipairs(place_sets(id)) do
    redis.call('ZREM', places, place)
  end
end

function buckets.in_use(id_or_name)
  return redis.call('ZCOUNT', call.key('places', id_or_name), '(' .. call.now, '+inf')
end

function buckets.spend_token(bucket)
  bucket.full_at = full_at(bucket) + buckets.interval(bucket)
  redis.call('HSET', call.key('limit', bucket.id), 'full_at', bucket.full_at)
end

function buckets.hold_off(bucket, milliseconds)
  bucket.held_until = math.max(bucket.held_until, buckets.now + milliseconds)
  redis.call('HSET', call.key('limit', bucket.id), 'held_until', bucket.held_until)
end

-- A bucket that is full, and that nobody waits for, is as good as a new one.
function buckets.keep(bucket, has_waiters)
  if has_waiters then
    redis.call('PERSIST', call.key('limit', bucket.id))
  else
    redis.call('PEXPIRE', call.key('limit', bucket.id), math.ceil(full_at(bucket) - buckets.now) + KEPT_MS)
  end
end

return buckets
