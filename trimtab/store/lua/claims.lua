-- How a ready key becomes a running one, and what follows from the way that its claim ends.

local buffer = require('buffer')
local call = require('call')
local controllers = require('controllers')
local history = require('history')
local hot_loops = require('hot_loops')
local limits = require('limits')
local workqueue = require('workqueue')

local claims = {}

local AGEING_MS = 1000
local AGED_SHARE = 4
local BACKOFF_MS = 5
local CRASH_BACKOFF_MS = 5000
local CRASHES_BEFORE_ISOLATION = 2
local FREE_FOLLOW_UPS = 10
local SUCCESSES = { success = true, gone = true, paused = true, requeue_after = true }
local FAILURES = { conflict = true, error = true, timeout = true, terminal = true }

local function backoff(first, attempt)
  local jitter = 0.8 + 0.2 * math.random()
  return math.min(first * 2 ^ math.min(attempt - 1, 40), math.max(first, call.fleet.max_backoff)) * jitter
end

math.randomseed(call.microseconds % 1000000)

local function owed_the_last_slot(controller, served)
  for _, other in ipairs(controllers.all()) do
    if other ~= controller and controllers.get(other).served < served and workqueue.startable(other) > 0 then
      return other
    end
  end
end

local function slots_for(controller, wanted, limit)
  local free = call.fleet.limit - workqueue.fleet_running_count()
  local slots = math.min(wanted, free, limit - workqueue.running_count(controller))
  if slots == free and slots > 0 then
    local other = owed_the_last_slot(controller, slots > 1 and math.huge or controllers.get(controller).served)
    if other then
      workqueue.wake(other)
      return slots - 1
    end
  end
  return slots
end

-- Fresh keys go first, but a low one that has aged gets every few turns, so a backlog drains.
-- Returns their names, and when each became ready.
local function next_in_line(controller, most)
  local lines, taken, names, times = {}, { fresh = 0, low = 0 }, {}, {}
  for line in pairs(taken) do
    lines[line] = buffer.run('ZRANGE', call.key(line, controller), 0, most - 1, 'WITHSCORES')
  end
  while #names < most do
    local line, low_since = lines.fresh[taken.fresh + 1] and 'fresh' or 'low', lines.low[taken.low + 2]
    if line == 'fresh' and low_since and call.now - low_since >= AGEING_MS then
      controllers.set(controller, 'turn', (controllers.get(controller).turn + 1) % AGED_SHARE)
      line = controllers.get(controller).turn == 0 and 'low' or line
    end
    local name = lines[line][taken[line] + 1]
    if not name then
      break
    end
    names[#names + 1], times[#names + 1] = name, lines[line][taken[line] + 2]
    taken[line] = taken[line] + 2
    buffer.zrem(call.key(line, controller), name)
  end
  return names, times
end

-- `unconfirmed` is '?' after a write of unknown outcome, and then the versions that streams have
-- yet to reach, as JSON.
local function still_unconfirmed(unconfirmed)
  if not unconfirmed or unconfirmed == '?' then
    return unconfirmed
  end
  local behind = {}
  for stream, version in pairs(call.decoded(unconfirmed)) do
    local checkpoint = redis.call('HGET', call.key('stream', stream), 'checkpoint')
    if not checkpoint then
      return '?'
    end
    behind[stream] = call.newer(version, checkpoint) and version or nil
  end
  return next(behind) and cjson.encode(behind)
end

local function start(controller, name, token, worker)
  local state = workqueue.rows(controller):edit(name)
  state.is_low = state.ready == 'low' or nil
  state.token, state.worker, state.started, state.ready = token, worker, call.now, nil
  state.unconfirmed = still_unconfirmed(state.unconfirmed)
  buffer.zadd(call.key('claims'), workqueue.member(controller, name), call.now + call.fleet.lease)
  buffer.zadd(call.key('running', controller), name, call.now)
  local has_paused_objects = controllers.get(controller).paused_objects
  return {
    key = name,
    cause = state.cause or '',
    follow_ups = math.max(FREE_FOLLOW_UPS - (state.streak or 0), 0),
    attempts = state.attempts,
    loop = state.loop,
    isolate = (state.crashes or 0) >= CRASHES_BEFORE_ISOLATION,
    unconfirmed_write = state.unconfirmed,
    paused = has_paused_objects and redis.call('HGET', call.key('paused', controller), name) or nil,
  }
end

-- Claims up to one key for each token.
function claims.take(controller, tokens, worker, limit)
  local slots = #tokens > 0 and workqueue.is_open(controller) and slots_for(controller, #tokens, limit) or 0
  if slots <= 0 then
    return {}
  end
  local claimed, names, ready_since = {}, next_in_line(controller, slots)
  workqueue.rows(controller):prefetch(names)
  for i, name in ipairs(names) do
    claimed[i] = start(controller, name, tokens[i], worker)
    claimed[i].waited = math.max(call.now - ready_since[i], 0)
    controllers.set(controller, 'served', call.microseconds)
  end
  return claimed
end

-- Milliseconds, or nil if the claim has expired or passed to another.
function claims.time_left(held)
  local expires = tonumber(redis.call('ZSCORE', call.key('claims'), workqueue.member(held.controller, held.key)))
  local is_held = workqueue.rows(held.controller):get(held.key).token == held.token
  return is_held and expires and expires > call.now and expires - call.now or nil
end

-- Returns the cause if someone else changed something during the run, and whether a resync came.
local function release(controller, name, state)
  buffer.zrem(call.key('claims'), workqueue.member(controller, name))
  buffer.zrem(call.key('running', controller), name)
  local _, changed = next(state.changes or {})
  local resync = state.resync
  state.token, state.worker, state.started, state.cause = nil, nil, nil, nil
  state.changes, state.change_count, state.resync, state.is_low, state.in_crowd = nil, nil, nil, nil, nil
  return changed, resync
end

local function set_failing(controller, name, state, failing)
  if failing and not state.failing then
    buffer.zadd(call.key('failing', controller), name, call.now)
  elseif state.failing and not failing then
    buffer.zrem(call.key('failing', controller), name)
  end
  state.failing = failing or nil
end

local function back_off_after_crash(controller, name, state)
  state.hold = 'crash'
  set_failing(controller, name, state, true)
  workqueue.delay(controller, name, backoff(CRASH_BACKOFF_MS, state.crashes - CRASHES_BEFORE_ISOLATION + 1))
end

local function settle_success(controller, name, state, done, changed, resync)
  if done.follow_up and not changed then
    -- A reconcile that writes every time would otherwise spin on its own follow-ups.
    state.streak = (state.streak or 0) + #done.results
    local excess = state.streak - FREE_FOLLOW_UPS
    if excess > 0 then
      return workqueue.delay(controller, name, math.min(backoff(BACKOFF_MS, excess), done.delay or math.huge))
    end
    return workqueue.make_ready(controller, name, 'its own write\n' .. done.traceparent)
  end
  state.streak = nil
  if changed and done.rest then
    state.hold, state.cause = 'rest', changed
    workqueue.delay(controller, name, math.min(done.rest, done.delay or math.huge))
  elseif changed or resync then
    workqueue.make_ready(controller, name, changed or 'resync', not changed)
  elseif done.delay then
    workqueue.delay(controller, name, done.delay)
  end
end

local function settle_failure(controller, name, state, done, result, changed)
  if changed then
    workqueue.make_ready(controller, name, changed)
  elseif result == 'terminal' then
    state.hold = 'terminal'
  else
    state.hold = 'backoff'
    workqueue.delay(controller, name, done.backoff or backoff(BACKOFF_MS, state.failures))
  end
end

local function count_failures(controller, name, state, done, result)
  if #done.results > 1 or SUCCESSES[result] then
    state.failures, state.attempts = nil, nil
    set_failing(controller, name, state, false)
  end
  if FAILURES[result] then
    state.failures, state.attempts = (state.failures or 0) + 1, done.attempts or state.attempts
    set_failing(controller, name, state, true)
  end
end

local function settle(controller, name, state, done, changed, resync, pause)
  local result = done.results[#done.results]
  if pause then
    state.hold, state.cause = 'loop', changed or 'its own write'
    workqueue.delay(controller, name, math.max(math.min(pause, call.fleet.max_backoff, done.delay or pause), done.backoff or 0))
  elseif SUCCESSES[result] then
    settle_success(controller, name, state, done, changed, resync)
  else
    settle_failure(controller, name, state, done, result, changed)
  end
end

-- `done.results` and `entries` have an item for each pass of the claim. All but the last succeeded.
function claims.finish(controller, done, entries)
  local name, result = done.key, done.results[#done.results]
  if workqueue.rows(controller):get(name).token ~= done.token then
    return
  end
  local state = workqueue.rows(controller):edit(name)
  local pause = hot_loops.keep(controller, name, state, done.loop, state.changes)
  local changed, resync = release(controller, name, state)
  for _, each in ipairs(done.results) do
    history.count_result(controller, each)
  end
  for series, amount in pairs(done.totals) do
    history.tally(series, amount)
  end
  history.add_passes(controller, name, entries, result == 'gone')
  state.unconfirmed = result ~= 'gone' and (done.unconfirmed_write or state.unconfirmed) or nil
  count_failures(controller, name, state, done, result)

  if result == 'crash' then
    state.crashes = math.max((state.crashes or 0) + 1, CRASHES_BEFORE_ISOLATION)
    return back_off_after_crash(controller, name, state)
  elseif result == 'interrupted' then
    return workqueue.make_ready(controller, name, changed or 'an interrupted pass')
  end
  state.crashes = nil
  if result ~= 'limited' then
    limits.leave(controller, name, state)
    settle(controller, name, state, done, changed, resync, pause)
  elseif changed then
    workqueue.make_ready(controller, name, changed)
  else
    limits.park(controller, name, state)
  end
end

-- A dead process takes bystanders with it, so a key backs off only if it was running in isolation.
-- One among many that were only awaiting is half as suspect, or thousands would be isolated.
function claims.recover(controller, name)
  local state = workqueue.rows(controller):edit(name)
  history.add(controller, name, { history.NOTABLE .. cjson.encode({
    id = string.sub(state.token or '', 1, 8),
    at = (state.started or call.now) / 1000,
    cause = string.match(state.cause or '', '^[^\n]*'),
    worker = state.worker or '',
    result = 'lost',
    reason = 'LeaseExpired',
  }) })
  history.tally('lost ' .. controller, 1)
  local was_isolated, crashes = (state.crashes or 0) >= CRASHES_BEFORE_ISOLATION, state.crashes or 0
  state.crashes = was_isolated and crashes + 1 or math.min(crashes + (state.in_crowd and 0.5 or 1), CRASHES_BEFORE_ISOLATION)
  state.unconfirmed = '?'
  release(controller, name, state)
  if was_isolated then
    back_off_after_crash(controller, name, state)
  else
    workqueue.make_ready(controller, name, 'an expired lease')
  end
end

return claims
