-- What keeps the queue moving between commits: renewals, requests, and the passing of time.

local buckets = require('buckets')
local buffer = require('buffer')
local call = require('call')
local claims = require('claims')
local controllers = require('controllers')
local history = require('history')
local limits = require('limits')
local workqueue = require('workqueue')

local ops = {}

local BATCH = 200
local LOST_WAKEUP_MS = 1000

function ops.renew(request)
  for _, held in ipairs(request.claims) do
    if claims.time_left(held) then
      buffer.zadd(call.key('claims'), workqueue.member(held.controller, held.key), call.now + call.fleet.lease)
      if workqueue.rows(held.controller):get(held.key).in_crowd ~= held.in_crowd then
        workqueue.rows(held.controller):edit(held.key).in_crowd = held.in_crowd
      end
    end
  end
end

-- A pass that began before the Lease last changed hands has not seen what the other holder did.
function ops.claim_left(request)
  local left, controller = claims.time_left(request), request.controller
  if left then
    local permit = call.key('permit', controllers.get(controller).permit or controller)
    local began = tonumber(redis.call('HGET', permit, 'began')) or 0
    local is_of_this_tenure = workqueue.rows(controller):get(request.key).started >= began
    left = is_of_this_tenure and math.min(left, controllers.permitted_for(controller)) or 0
  end
  return { left = left }
end

-- For work that no watch event stands behind, such as a sweep, or a person's request.
function ops.enqueue(request)
  local why = { cause = request.cause, event = request.as_change and 'asked', low = request.low }
  workqueue.enqueue(request.controller, request.key, why)
  workqueue.wake(request.controller)
end

-- Takes what is due out of a sorted set, and returns it, with the milliseconds until the next.
local function take_due(key)
  local due, first = {}, redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]
  if first and tonumber(first) <= call.now then
    due = redis.call('ZRANGEBYSCORE', key, '-inf', call.now, 'LIMIT', 0, BATCH)
    redis.call('ZREM', key, unpack(due))
    first = redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]
  end
  return due, first and math.max(first - call.now, 0) or math.huge
end

local function end_delay(controller, name)
  if workqueue.rows(controller):get(name).delayed then
    local state = workqueue.rows(controller):edit(name)
    local cause = (state.hold == 'rest' or state.hold == 'loop') and state.cause or state.hold and 'a retry' or 'a delay'
    state.hold, state.delayed = nil, nil
    workqueue.make_ready(controller, name, cause)
  end
end

-- Returns the milliseconds until a limit next has room for those who wait.
local function give_turns()
  local due, next_look = take_due(call.key('limits'))
  for _, id in ipairs(due) do
    next_look = math.min(next_look, limits.advance(buckets.load(id)))
  end
  return next_look
end

local function forget_lost_wakeups(controller)
  local state = controllers.get(controller)
  local overdue = state.wakeups > 0 and call.now - state.woken_at > LOST_WAKEUP_MS
  if overdue and redis.call('LLEN', call.fleet.broker_queues .. controller) == 0 then
    controllers.set(controller, 'wakeups', 0)
  end
end

-- Every worker calls this at least once a second, and says which controllers it serves.
function ops.tick(request)
  local unsynced = {}
  for controller, served in pairs(request.serving) do
    if controllers.is_synced(controller, served.fingerprint) then
      controllers.note_worker(controller)
      controllers.set(controller, 'limit', served.limit)
      controllers.set(controller, 'fleet_limit', call.fleet.limit)
    else
      table.insert(unsynced, controller)
    end
  end
  local delayed, next_delay = take_due(call.key('delayed'))
  local expired, next_expiry = take_due(call.key('claims'))
  for _, member in ipairs(delayed) do
    end_delay(workqueue.split(member))
  end
  for _, member in ipairs(expired) do
    claims.recover(workqueue.split(member))
  end
  local next_turn = give_turns()
  for _, controller in ipairs(controllers.all()) do
    forget_lost_wakeups(controller)
    workqueue.wake(controller)
  end
  local next_due = math.min(next_delay, next_expiry, next_turn)
  return { expired = expired, unsynced = unsynced, next_due = next_due < math.huge and next_due or nil }
end

function ops.tally(request)
  for series, amount in pairs(request.totals) do
    history.tally(series, amount)
  end
end

return ops
