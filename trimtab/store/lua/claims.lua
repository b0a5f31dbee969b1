-- What workers do with the queue. In the usual case a pass costs one round trip, which writes
-- through, finishes, claims the next key and reads its objects.

local function claim_and_preload(controller)
  local claimed = claim(controller, request.claim)
  if claimed then
    claimed.preloaded = (claimed.unconfirmed_write or claimed.isolate) and {} or preload(claimed.key, request.claim)
  end
  return claimed
end

-- A cache that is being built may have listed before these writes, and must not be trusted yet.
local function mark_unconfirmed()
  redis.call('HSET', key('key', request.controller, request.key), 'doubt', '?')
end

-- A wake-up has arrived.
function ops.claim()
  local controller = request.controller
  if not is_synced(controller, request.fingerprint) then
    return {}
  end
  redis.call('LPOP', key('wakeups', controller))
  return { claim = claim_and_preload(controller) }
end

function ops.write_through()
  if not write_through(request.controller, request.key) then
    mark_unconfirmed()
  end
  return {}
end

local function others_await_a_thread(controller)
  for _, other in ipairs(redis.call('SMEMBERS', key('controllers'))) do
    if other ~= controller and redis.call('LLEN', key('wakeups', other)) > 0 then
      return true
    end
  end
  return redis.call('LLEN', fleet.maintenance_queue) > 0
end

local function should_go_on(controller)
  local backlog = ready_count(controller) > redis.call('LLEN', key('wakeups', controller))
  return request.claim and backlog and not (request.give_way and others_await_a_thread(controller))
end

-- Ends a run. If asked, claims another key, provided that no wake-up is on its way for it.
function ops.finish()
  local controller = request.controller
  local fleet_was_full = redis.call('ZCARD', key('leases')) >= fleet.limit
  local written = write_through(controller, request.key)
  finish(controller, request.key, request.done, ARGV[#ARGV])
  if not written then
    mark_unconfirmed()
  end

  local next_claim = should_go_on(controller) and claim_and_preload(controller)
  if next_claim then
    return { claim = next_claim }
  end
  for _, woken in ipairs(fleet_was_full and redis.call('SMEMBERS', key('controllers')) or { controller }) do
    wake(woken)
  end
  return {}
end

function ops.renew()
  for _, held in ipairs(request.claims) do
    if claim_left(held) then
      redis.call('ZADD', key('leases'), now + fleet.lease, member(held.controller, held.key))
    end
  end
  return {}
end

-- A pass that began before the Lease last changed hands has not seen what the other holder did.
function ops.claim_left()
  local left = claim_left(request)
  local permit = left and redis.call('HGET', key('controller', request.controller), 'permit')
  if permit then
    local started = tonumber(redis.call('HGET', key('key', request.controller, request.key), 'started'))
    local began = tonumber(redis.call('HGET', key('permit', permit), 'began')) or 0
    left = started >= began and math.min(left, permitted_for(permit)) or 0
  end
  return { left = left }
end

-- For work that no watch event stands behind, such as a sweep, or a person's request.
function ops.enqueue()
  enqueue(request.controller, request.key, request.cause, request.as_change and 'asked', request.low)
  wake(request.controller)
  return {}
end
