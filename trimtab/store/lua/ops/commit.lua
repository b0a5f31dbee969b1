-- A worker's group commit: one call ends the claims whose passes are over, writes their changes
-- through, claims a key for each free thread, and reads those keys' objects.

local call = require('call')
local claims = require('claims')
local controllers = require('controllers')
local preloads = require('preloads')
local workqueue = require('workqueue')
local write_through = require('write_through')

local ops = {}

local function finish_all(controller, request)
  local names = {}
  for i, done in ipairs(request.ended) do
    names[i] = done.key
  end
  workqueue.rows(controller):prefetch(names)
  write_through.prefetch(request.ended)
  for _, done in ipairs(request.ended) do
    local is_written, entries = write_through.apply(controller, request.fingerprint, done, true), {}
    for i in ipairs(done.results) do
      entries[i] = call.next_body()
    end
    claims.finish(controller, done, entries)
    if not is_written then
      write_through.mark_unconfirmed(controller, done.key)
    end
  end
end

local function others_await_a_thread(controller)
  for _, other in ipairs(controllers.all()) do
    if other ~= controller and tonumber(redis.call('HGET', call.key('controller', other), 'wakeups') or 0) > 0 then
      return true
    end
  end
  return redis.call('LLEN', call.fleet.maintenance_queue) > 0
end

-- The last `request.yielding` tokens are for threads that other work should have, if any waits.
local function claim_all(controller, request)
  if request.woken > 0 then
    controllers.set(controller, 'wakeups', math.max(controllers.get(controller).wakeups - request.woken, 0))
    controllers.set(controller, 'woken_at', call.now)
  end
  local tokens = request.tokens
  if request.yielding > 0 and others_await_a_thread(controller) then
    tokens = { unpack(tokens, 1, #tokens - request.yielding) }
  end
  local claimed = claims.take(controller, tokens, request.worker, request.limit)
  preloads.add(claimed, request.preloads)
  return claimed
end

function ops.commit(request)
  local controller = request.controller
  finish_all(controller, request)
  local claimed = controllers.is_synced(controller, request.fingerprint) and claim_all(controller, request) or {}
  local freed = #request.ended - #claimed
  local fleet_was_full = freed > 0 and workqueue.fleet_running_count() + freed >= call.fleet.limit
  for _, each in ipairs(fleet_was_full and controllers.all() or freed > 0 and { controller } or {}) do
    workqueue.wake(each)
  end
  if freed <= 0 then
    workqueue.wake_if_readied(controller)
  end
  return {
    claimed = claimed,
    at = call.now,
    left = #claimed > 0 and math.min(call.fleet.lease, controllers.permitted_for(controller)) or nil,
  }
end

function ops.write_through(request)
  write_through.prefetch({ request })
  if not write_through.apply(request.controller, request.fingerprint, request) then
    write_through.mark_unconfirmed(request.controller, request.key)
  end
end

return ops
