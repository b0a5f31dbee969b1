-- Limits on outside calls: what passes ask of them, and what people do.

local buckets = require('buckets')
local call = require('call')
local claims = require('claims')
local history = require('history')
local limits = require('limits')
local workqueue = require('workqueue')

local ops = {}

local MOST_SHOWN, FIRST_SHOWN = 100, 3

function ops.take_place(request)
  if not claims.time_left(request) then
    return { has_no_claim = true }
  end
  local bucket = buckets.load(request.bucket)
  buckets.declare(bucket, request.limit, call.next_body())
  return limits.take(bucket, request)
end

-- A place is held whether or not Redis still knows it, since its call is under way.
function ops.keep_places(request)
  for _, held in ipairs(request.places) do
    buckets.hold_place(unpack(held))
  end
end

function ops.release_places(request)
  local freed = {}
  for _, held in ipairs(request.places) do
    buckets.release_place(unpack(held))
    freed[held[1]] = true
  end
  for id in pairs(freed) do
    limits.advance(buckets.load(id))
  end
end

-- Without a controller, these are repeated in case Redis has lost them.
function ops.hold_off(request)
  for _, hold in ipairs(request.holds) do
    local bucket = buckets.load(hold[1])
    buckets.hold_off(bucket, hold[2])
    limits.advance(bucket)
    if request.controller then
      history.tally('limit_hold_offs ' .. request.controller .. ' ' .. buckets.name_of(bucket.id), 1)
    end
  end
end

local function described(id)
  local bucket, line = buckets.load(id), call.key('line', id)
  table.insert(call.bodies, redis.call('HGET', call.key('limit', id), 'label') or '')
  return {
    id = id,
    qps = bucket.qps,
    burst = bucket.burst,
    concurrency = bucket.concurrency,
    in_use = buckets.in_use(id),
    held_for = math.max(bucket.held_until - buckets.now, 0) / 1000,
    waiting = redis.call('ZCARD', line),
    first = redis.call('ZRANGE', line, 0, FIRST_SHOWN - 1),
  }
end

function ops.limit_states(request)
  local states, in_use = {}, {}
  for i, id in ipairs(redis.call('ZRANGE', call.key('limits'), 0, MOST_SHOWN - 1)) do
    states[i] = described(id)
  end
  for _, name in ipairs(request.names) do
    in_use[name] = buckets.in_use(name)
  end
  return {
    buckets = states,
    bucket_count = redis.call('ZCARD', call.key('limits')),
    waiting = redis.call('HGETALL', call.key('waiting')),
    in_use = in_use,
  }
end

function ops.awaited_limit(request)
  for id in pairs(workqueue.rows(request.controller):get(request.key).limits or {}) do
    local ahead = redis.call('ZRANK', call.key('line', id), workqueue.member(request.controller, request.key))
    if ahead then
      return { bucket = described(id), ahead = ahead }
    end
  end
end

return ops
