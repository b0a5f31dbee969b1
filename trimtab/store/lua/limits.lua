-- Who is next under a limit on outside calls.
--
-- Keys wait in a bucket's line, in order of arrival, and hold no claim meanwhile. Shortly before
-- there is room, the first get a turn and are made ready. Only a key with a turn may take a place.
-- Keys that nothing has changed for, as in a resync, stand at the back and get every few turns.
--
-- A key's row has `limits`, by bucket: 'line', 'turn', or 'front' for one that is back in line after
-- a turn. A key keeps its turns until a pass is not stopped by a limit, so that one which needs
-- several limits waits in each line only once.

local buckets = require('buckets')
local buffer = require('buffer')
local call = require('call')
local history = require('history')
local workqueue = require('workqueue')

local limits = {}

-- Time for a woken key to be claimed, and to reach its call.
local LEAD_MS = 250
local TURN_MS = 3000
local LOOK_AGAIN_MS, SOONEST_LOOK_MS = 1000, 20
local MOST_TURNS_AT_ONCE = 50
local MOST_REMEMBERED = 20
-- Those further back do not wait in their pass.
local FEW = 4
local LONG_HOLD_OFF_MS = 1000
-- Added to the time of arrival.
local FRONT, BACK = -2 ^ 52, 2 ^ 52
local BACKS_SHARE = 4

local function count_waiting(controller, id, amount)
  buffer.add(call.key('waiting'), controller .. ' ' .. buckets.name_of(id), amount)
end

-- A key that is in line already can only move forward.
local function join_line(id, controller, name, part)
  local line, member = call.key('line', id), workqueue.member(controller, name)
  if part + call.microseconds < (tonumber(redis.call('ZSCORE', line, member)) or math.huge) then
    count_waiting(controller, id, redis.call('ZADD', line, part + call.microseconds, member))
  end
end

local function next_in_line(id)
  local line = call.key('line', id)
  local first = redis.call('ZRANGE', line, 0, 0)[1]
  local at_the_back = first and redis.call('ZRANGEBYSCORE', line, BACK, '+inf', 'LIMIT', 0, 1)[1]
  if at_the_back and at_the_back ~= first then
    return redis.call('HINCRBY', call.key('limit', id), 'turn', 1) % BACKS_SHARE == 0 and at_the_back or first
  end
  return first
end

local function leave_line(id, controller, name)
  count_waiting(controller, id, -redis.call('ZREM', call.key('line', id), workqueue.member(controller, name)))
end

-- Returns whether the key is likely to use it. One that cannot run must not hold up the others.
local function give_turn(id, controller, name)
  leave_line(id, controller, name)
  if not (workqueue.rows(controller):get(name).limits or {})[id] then
    return false
  end
  local state = workqueue.rows(controller):edit(name)
  state.limits[id] = 'turn'
  if state.hold == 'limit' then
    state.hold = nil
    workqueue.make_ready_first(controller, name, 'its turn under the limit ' .. buckets.name_of(id))
  end
  return state.token or (workqueue.is_served(controller) and workqueue.is_open(controller))
end

local function next_look(bucket, turns, has_room)
  local by_rate = buckets.wait_for(bucket, turns + 1) - LEAD_MS
  local wait = has_room and 0 or by_rate > 0 and by_rate or LOOK_AGAIN_MS
  return math.max(turns > 0 and math.min(wait, TURN_MS) or wait, SOONEST_LOOK_MS)
end

-- Gives out the turns that there is room for, and returns the milliseconds until the next look.
function limits.advance(bucket)
  local line, turns = call.key('line', bucket.id), call.key('turns', bucket.id)
  redis.call('ZREMRANGEBYSCORE', turns, '-inf', buckets.now - TURN_MS)
  local capacity = math.min(buckets.tokens_within(bucket, LEAD_MS), buckets.free_places(bucket))
  local taken, woken = redis.call('ZCARD', turns), {}
  local room = math.min(capacity - taken, call.is_spent() and 1 or MOST_TURNS_AT_ONCE)
  for i = 1, room do
    local member = next_in_line(bucket.id)
    if not member then
      break
    end
    local controller, name = workqueue.split(member)
    if give_turn(bucket.id, controller, name) then
      taken = taken + redis.call('ZADD', turns, 'NX', buckets.now + i / 1000, member)
      redis.call('PEXPIRE', turns, TURN_MS)
    end
    woken[controller] = true
    call.spend(3)
  end
  for controller in pairs(woken) do
    workqueue.wake_if_readied(controller)
  end

  local has_waiters = redis.call('EXISTS', line) == 1
  local wait = has_waiters and next_look(bucket, taken, capacity > taken) or bucket.held_until - buckets.now
  if wait > 0 then
    redis.call('ZADD', call.key('limits'), math.ceil(buckets.now + wait), bucket.id)
  else
    redis.call('ZREM', call.key('limits'), bucket.id)
  end
  buckets.keep(bucket, has_waiters)
  call.spend(4)
  return wait > 0 and wait or math.huge
end

local function size_of(set)
  local size = 0
  for _ in pairs(set) do
    size = size + 1
  end
  return size
end

-- Returns whether the key has a turn.
local function ask_for_turn(bucket, controller, name, state)
  local standings = state.limits
  local standing = standings[bucket.id]
  if standing == 'line' or not (standing or size_of(standings) >= MOST_REMEMBERED) then
    standings[bucket.id] = 'line'
    join_line(bucket.id, controller, name, (state.is_low or state.cause == 'a delay') and BACK or 0)
    limits.advance(bucket)
    return standings[bucket.id] == 'turn'
  end
  standings[bucket.id] = standing and 'turn'
  leave_line(bucket.id, controller, name)
  redis.call('ZADD', call.key('turns', bucket.id), 'NX', buckets.now, workqueue.member(controller, name))
  redis.call('PEXPIRE', call.key('turns', bucket.id), TURN_MS)
  return true
end

-- For a running key. It is `granted` the place, told to ask again after a `wait`, or `parked`.
-- A wait of 0 is for a place, whose time nobody knows.
function limits.take(bucket, request)
  local controller, name, id = request.controller, request.key, bucket.id
  local state, member, turns = workqueue.rows(controller):edit(name), workqueue.member(controller, name), call.key('turns', id)
  state.limits = state.limits or {}
  local has_turn = ask_for_turn(bucket, controller, name, state)
  local wait = buckets.wait_for(bucket, 1)

  -- Doubles near the present resolve a quarter of a microsecond.
  if has_turn and wait < 0.001 and buckets.free_places(bucket) > 0 then
    buckets.spend_token(bucket)
    buckets.hold_place(id, request.place)
    redis.call('ZREM', turns, member)
    history.tally('limit_calls ' .. controller .. ' ' .. buckets.name_of(id), 1)
    limits.advance(bucket)
    return { granted = true }
  end

  local rank = redis.call('ZRANK', has_turn and turns or call.key('line', id), member) or 0
  wait = buckets.wait_for(bucket, 1 + rank + (has_turn and 0 or redis.call('ZCARD', turns)))
  local is_short = wait < request.patience and rank < math.max(FEW, has_turn and (bucket.concurrency or math.huge) or 0)
  local must_go_on = has_turn and request.has_called and bucket.held_until - buckets.now < LONG_HOLD_OFF_MS
  if is_short or must_go_on then
    return { wait = wait }
  elseif has_turn then
    state.limits[id] = 'front'
    redis.call('ZREM', turns, member)
    join_line(id, controller, name, FRONT)
    limits.advance(bucket)
  end
  return { parked = true }
end

-- After a pass that a limit stopped. Its turn may have come since.
function limits.park(controller, name, state)
  for _, standing in pairs(state.limits or {}) do
    if standing ~= 'turn' then
      state.hold = 'limit'
      return
    end
  end
  workqueue.make_ready_first(controller, name, 'its turn under a limit')
end

-- After any other pass.
function limits.leave(controller, name, state)
  local standings = state.limits or {}
  state.limits = nil
  for id, standing in pairs(standings) do
    if redis.call('ZREM', call.key('turns', id), workqueue.member(controller, name)) > 0 or standing ~= 'turn' then
      leave_line(id, controller, name)
      limits.advance(buckets.load(id))
    end
  end
end

return limits
