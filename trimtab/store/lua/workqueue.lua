-- Which keys are ready, delayed or running. A key is in one of those states, or idle.
--
-- A key's row holds: ready ('fresh' or 'low'), delayed and failing, which say what sorted sets it
-- is in; cause; token, worker, started, is_low, in_crowd, changes and resync (while it runs); hold
-- (why it is not ready: backoff, terminal, crash, rest, loop or limit); failures, attempts, crashes,
-- streak, loop, limits and unconfirmed. An idle, healthy key has no row.
--
-- A cause is for people to read. A line break and a trace's header may follow it.

local buffer = require('buffer')
local call = require('call')
local controllers = require('controllers')
local history = require('history')
local hot_loops = require('hot_loops')

local workqueue = {}

local WORKER_SILENCE_MS = 3000
local MOST_CHANGES = 100

function workqueue.rows(controller)
  return buffer.rows(call.key('keys', controller))
end

-- How a key is named in the sorted sets of the whole fleet.
function workqueue.member(controller, name)
  return controller .. ' ' .. name
end

function workqueue.split(member)
  return string.match(member, '^(%S+) (.*)$')
end

local readied = {}

function workqueue.make_ready(controller, name, cause, low)
  local state, line = workqueue.rows(controller):get(name), low and 'low' or 'fresh'
  if state.ready == 'fresh' or state.ready == line then
    return
  end
  workqueue.rows(controller):edit(name)
  if state.delayed then
    buffer.zrem(call.key('delayed'), workqueue.member(controller, name))
  elseif state.ready then
    buffer.zrem(call.key('low', controller), name)
  end
  state.ready, state.cause, state.delayed, readied[controller] = line, cause, nil, true
  buffer.zadd(call.key(line, controller), name, call.now)
  history.tally('adds ' .. controller, 1)
end

function workqueue.make_ready_first(controller, name, cause)
  local fresh = call.key('fresh', controller)
  local first = tonumber(buffer.run('ZRANGE', fresh, 0, 0, 'WITHSCORES')[2])
  workqueue.make_ready(controller, name, cause)
  if first then
    buffer.zadd(fresh, name, first - 0.001)
  end
end

function workqueue.delay(controller, name, milliseconds)
  workqueue.rows(controller):edit(name).delayed = true
  buffer.zadd(call.key('delayed'), workqueue.member(controller, name), call.now + math.ceil(milliseconds))
end

-- Changes are noted one by one, since the worker may yet say that some were its own writes.
local function note_change(state, event, cause)
  state.changes, state.change_count = state.changes or {}, (state.change_count or 0) + 1
  state.changes[state.change_count > MOST_CHANGES and 'many' or event] = cause
end

function workqueue.disown_change(controller, name, event)
  local state = workqueue.rows(controller):get(name)
  if state.changes and state.changes[event] then
    workqueue.rows(controller):edit(name)
    state.changes[event], state.change_count = nil, state.change_count - 1
  end
end

-- `why.event` identifies someone else's change. Without one this is a resync, which ends no hold.
function workqueue.enqueue(controller, name, why)
  local rows = workqueue.rows(controller)
  local state = rows:get(name)
  if state.token and why.event then
    note_change(rows:edit(name), why.event, why.cause)
  elseif state.token then
    rows:edit(name).resync = true
  elseif why.event and state.loop and hot_loops.note_event(rows:edit(name).loop, why.event, why.cause)
    and state.hold == 'loop' then
    state.cause = why.cause
  elseif why.event and state.hold ~= 'crash' and state.hold ~= 'rest' then
    if state.hold or state.streak then
      rows:edit(name)
      state.hold, state.streak = nil, nil
    end
    workqueue.make_ready(controller, name, why.cause, why.low)
  elseif state.hold == 'limit' then
    rows:edit(name).hold = nil
    workqueue.make_ready(controller, name, why.cause, why.low)
  elseif not state.hold then
    workqueue.make_ready(controller, name, why.cause, why.low)
  elseif state.hold ~= 'rest' then
    history.prolong(controller, name)
  end
end

function workqueue.ready_count(controller)
  return buffer.run('ZCARD', call.key('fresh', controller)) + buffer.run('ZCARD', call.key('low', controller))
end

function workqueue.running_count(controller)
  return buffer.run('ZCARD', call.key('running', controller))
end

function workqueue.fleet_running_count()
  return buffer.run('ZCARD', call.key('claims'))
end

function workqueue.is_served(controller)
  return call.now - controllers.get(controller).worker_seen <= WORKER_SILENCE_MS
end

function workqueue.is_open(controller)
  return not controllers.get(controller).paused and controllers.permitted_for(controller) > 0
end

-- How many of a controller's keys could start now, by its own limit and by the fleet's.
function workqueue.startable(controller)
  local state = controllers.get(controller)
  local ready = state.synced and workqueue.is_served(controller) and workqueue.ready_count(controller) or 0
  if ready == 0 or not workqueue.is_open(controller) then
    return 0
  end
  local own = state.limit - workqueue.running_count(controller)
  return math.min(ready, own, state.fleet_limit - workqueue.fleet_running_count())
end

-- `wakeups` counts those that are on their way.
function workqueue.wake(controller)
  local sent = controllers.get(controller).wakeups
  local wanted = workqueue.startable(controller)
  for _ = sent + 1, wanted do
    table.insert(call.wakeups, controller)
  end
  if wanted > sent then
    controllers.set(controller, 'wakeups', wanted)
    if sent == 0 then
      controllers.set(controller, 'woken_at', call.now)
    end
  end
end

function workqueue.wake_if_readied(controller)
  if readied[controller] then
    workqueue.wake(controller)
  end
end

return workqueue
