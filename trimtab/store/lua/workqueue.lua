-- Which keys are ready, delayed or running. A key is in one of those states, or idle.
--
-- A key's own hash holds: token, worker, started and cause (while it runs), hold (why it is not
-- ready: backoff, terminal or crash), failures, crashes, streak, resync and doubt. An idle, healthy
-- key has no hash.
--
-- A cause is for people to read. A line break and a trace's header may follow it.

local WORKER_SILENCE_MS = 2000
local AGEING_MS = 1000
local AGED_SHARE = 4
local BACKOFF_MS = 5
local CRASH_BACKOFF_MS = 5000
local CRASHES_BEFORE_ISOLATION = 2
local FREE_FOLLOW_UPS = 10
local SUCCESSES = { success = true, gone = true, paused = true, requeue_after = true }

local function member(controller, name)
  return controller .. ' ' .. name
end

local function split(entry)
  return string.match(entry, '^(%S+) (.*)$')
end

local function make_ready(controller, name, cause, low)
  redis.call('ZREM', key('delayed'), member(controller, name))
  local added = 0
  if not low then
    redis.call('ZREM', key('low', controller), name)
    added = redis.call('ZADD', key('fresh', controller), 'NX', now, name)
  elseif not redis.call('ZSCORE', key('fresh', controller), name) then
    added = redis.call('ZADD', key('low', controller), 'NX', now, name)
  end
  if added == 1 then
    redis.call('HSET', key('causes', controller), name, cause)
    tally('adds ' .. controller, 1)
  end
end

local function delay(controller, name, milliseconds)
  redis.call('ZADD', key('delayed'), now + math.ceil(milliseconds), member(controller, name))
end

local function backoff(first, attempt)
  local jitter = 0.8 + 0.2 * (clock[2] % 1000) / 1000
  return math.min(first * 2 ^ math.min(attempt - 1, 40), math.max(first, fleet.max_backoff)) * jitter
end

-- `event` identifies someone else's change. Without one this is a resync, which overrides no hold.
local function enqueue(controller, name, cause, event, low)
  local state = key('key', controller, name)
  local token, hold = unpack(redis.call('HMGET', state, 'token', 'hold'))
  if token and event then
    redis.call('HSET', key('changes', controller, name), event, cause)
  elseif token then
    redis.call('HSET', state, 'resync', 1)
  elseif event and hold ~= 'crash' then
    redis.call('HDEL', state, 'hold', 'streak')
    make_ready(controller, name, cause, low)
  elseif not hold then
    make_ready(controller, name, cause, low)
  else
    redis.call('PEXPIRE', history_of(controller, name), HISTORY_MS)
  end
end

local function ready_count(controller)
  return redis.call('ZCARD', key('fresh', controller)) + redis.call('ZCARD', key('low', controller))
end

-- For how many more milliseconds a controller may write. An older watcher may name no permit.
local function permitted_for(permit)
  if not permit then
    return math.huge
  end
  return math.max((tonumber(redis.call('HGET', key('permit', permit), 'ends')) or 0) - now, 0)
end

-- How many of a controller's keys could start now, by its own limit and by the fleet's.
local function startable(controller)
  local seen, limit, fleet_limit, paused, permit = unpack(
    redis.call('HMGET', key('controller', controller), 'worker_seen', 'limit', 'fleet_limit', 'paused', 'permit'))
  if paused or not seen or now - seen > WORKER_SILENCE_MS or permitted_for(permit) == 0 then
    return 0
  end
  local own = limit - redis.call('SCARD', key('running', controller))
  return math.min(ready_count(controller), own, fleet_limit - redis.call('ZCARD', key('leases')))
end

local function wake(controller)
  local sent = key('wakeups', controller)
  for _ = 1, startable(controller) - redis.call('LLEN', sent) do
    redis.call('RPUSH', sent, now)
    table.insert(wakeups, controller)
  end
end

-- `uids` is by key. An object that is no longer paused is reconciled.
local function set_paused_objects(controller, uids)
  local before = redis.call('HGETALL', key('paused', controller))
  for at = 1, #before, 2 do
    if uids[before[at]] == before[at + 1] then
      uids[before[at]] = nil
    else
      redis.call('HDEL', key('paused', controller), before[at])
      enqueue(controller, before[at], 'a resume', 'resumed')
      wake(controller)
    end
  end
  for name, uid in pairs(uids) do
    redis.call('HSET', key('paused', controller), name, uid)
  end
end

local function set_paused(controller, paused)
  if paused then
    redis.call('HSET', key('controller', controller), 'paused', 1)
  elseif redis.call('HDEL', key('controller', controller), 'paused') == 1 then
    wake(controller)
  end
end

local function is_owed_the_last_slot(other, served)
  local other_served = tonumber(redis.call('HGET', key('controller', other), 'served')) or 0
  return other_served < served and startable(other) > 0
end

local function may_start(controller, limit)
  local free = fleet.limit - redis.call('ZCARD', key('leases'))
  if free <= 0 or redis.call('SCARD', key('running', controller)) >= limit then
    return false
  end
  if free == 1 then
    local served = tonumber(redis.call('HGET', key('controller', controller), 'served')) or 0
    for _, other in ipairs(redis.call('SMEMBERS', key('controllers'))) do
      if is_owed_the_last_slot(other, served) then
        wake(other)
        return false
      end
    end
  end
  return true
end

-- Fresh keys go first, but a low one that has aged gets every few turns, so a backlog drains.
-- Returns the key, and when it became ready.
local function pop_ready(controller)
  local fresh, low = key('fresh', controller), key('low', controller)
  local oldest_low = redis.call('ZRANGE', low, 0, 0, 'WITHSCORES')
  local aged = oldest_low[1] and now - oldest_low[2] >= AGEING_MS
  if aged and redis.call('HINCRBY', key('controller', controller), 'turn', 1) % AGED_SHARE == 0 then
    return redis.call('ZPOPMIN', low)
  end
  local first = redis.call('ZPOPMIN', fresh)
  return first[1] and first or redis.call('ZPOPMIN', low)
end

-- `doubt` is '?' after a write of unknown outcome, then the version that each stream must reach.
local function still_unconfirmed(state, unconfirmed)
  if not unconfirmed or unconfirmed == '?' then
    return unconfirmed
  end
  for stream, version in pairs(decoded(unconfirmed)) do
    local checkpoint = redis.call('HGET', key('stream', stream), 'checkpoint')
    if not checkpoint then
      return '?'
    elseif newer(version, checkpoint) then
      return unconfirmed
    end
  end
  redis.call('HDEL', state, 'doubt')
  return false
end

local function claim(controller, wanted)
  local synced, paused, permit = unpack(redis.call('HMGET', key('controller', controller), 'synced', 'paused', 'permit'))
  local left = math.min(fleet.lease, permitted_for(permit))
  local open = synced == request.fingerprint and not paused and left > 0 and may_start(controller, wanted.limit)
  local name, ready_at = unpack(open and pop_ready(controller) or {})
  if not name then
    return nil
  end
  local state = key('key', controller, name)
  local cause = redis.call('HGET', key('causes', controller), name) or ''
  redis.call('HDEL', key('causes', controller), name)
  redis.call('HSET', state, 'token', wanted.token, 'worker', wanted.worker, 'started', now, 'cause', cause)
  redis.call('ZADD', key('leases'), now + fleet.lease, member(controller, name))
  redis.call('SADD', key('running', controller), name)
  redis.call('HSET', key('controller', controller), 'served', redis.call('INCR', key('turns')))
  local crashes, unconfirmed = unpack(redis.call('HMGET', state, 'crashes', 'doubt'))
  return {
    key = name,
    cause = cause,
    at = now,
    left = left,
    waited = math.max(now - ready_at, 0),
    isolate = (tonumber(crashes) or 0) >= CRASHES_BEFORE_ISOLATION,
    unconfirmed_write = still_unconfirmed(state, unconfirmed) or nil,
    paused = redis.call('HGET', key('paused', controller), name) or nil,
  }
end

-- Milliseconds, or nil if the claim has expired or passed to another.
local function claim_left(held)
  local expires = tonumber(redis.call('ZSCORE', key('leases'), member(held.controller, held.key)))
  local token = redis.call('HGET', key('key', held.controller, held.key), 'token')
  return expires and expires > now and token == held.token and expires - now or nil
end

-- Returns the cause if someone else changed something during the run, and whether a resync came.
local function release(controller, name)
  local state = key('key', controller, name)
  redis.call('ZREM', key('leases'), member(controller, name))
  redis.call('SREM', key('running', controller), name)
  redis.call('HDEL', state, 'token', 'worker', 'started', 'cause')
  local changed = redis.call('HVALS', key('changes', controller, name))[1]
  if changed then
    redis.call('DEL', key('changes', controller, name))
  end
  return changed, redis.call('HDEL', state, 'resync') == 1
end

local function back_off_after_crash(controller, name, crashes)
  redis.call('HSET', key('key', controller, name), 'hold', 'crash', 'crashes', crashes)
  redis.call('ZADD', key('failing', controller), 'NX', now, name)
  delay(controller, name, backoff(CRASH_BACKOFF_MS, crashes - CRASHES_BEFORE_ISOLATION + 1))
end

local function settle_success(controller, name, done, changed, resync)
  local state = key('key', controller, name)
  redis.call('HDEL', state, 'failures')
  redis.call('ZREM', key('failing', controller), name)
  if done.wrote and not changed then
    -- A reconcile that writes every time would otherwise spin on its own follow-ups.
    local excess = redis.call('HINCRBY', state, 'streak', 1) - FREE_FOLLOW_UPS
    if excess > 0 then
      return delay(controller, name, math.min(backoff(BACKOFF_MS, excess), done.delay or math.huge))
    end
    return make_ready(controller, name, 'its own write\n' .. done.traceparent)
  end
  redis.call('HDEL', state, 'streak')
  if changed or resync then
    make_ready(controller, name, changed or 'resync', not changed)
  elseif done.delay then
    delay(controller, name, done.delay)
  end
end

local function settle_failure(controller, name, done, changed)
  local state = key('key', controller, name)
  local failures = redis.call('HINCRBY', state, 'failures', 1)
  redis.call('ZADD', key('failing', controller), 'NX', now, name)
  if changed then
    make_ready(controller, name, changed)
  elseif done.result == 'terminal' then
    redis.call('HSET', state, 'hold', 'terminal')
  else
    redis.call('HSET', state, 'hold', 'backoff')
    delay(controller, name, backoff(BACKOFF_MS, failures))
  end
end

local function finish(controller, name, done, entry)
  local state = key('key', controller, name)
  if redis.call('HGET', state, 'token') ~= done.token then
    return
  end
  local changed, resync = release(controller, name)
  redis.call('HINCRBY', ROOT .. 'results', member(controller, done.result), 1)
  for series, amount in pairs(done.totals) do
    tally(series, amount)
  end
  remember_pass(controller, name, entry, done.result == 'gone')
  if done.result == 'gone' then
    redis.call('HDEL', state, 'doubt')
  elseif done.unconfirmed_write then
    redis.call('HSET', state, 'doubt', done.unconfirmed_write)
  end

  if done.result == 'crash' then
    local crashes = tonumber(redis.call('HGET', state, 'crashes')) or 0
    return back_off_after_crash(controller, name, math.max(crashes + 1, CRASHES_BEFORE_ISOLATION))
  elseif done.result == 'interrupted' then
    return make_ready(controller, name, changed or 'an interrupted pass')
  end
  redis.call('HDEL', state, 'crashes')
  if SUCCESSES[done.result] then
    settle_success(controller, name, done, changed, resync)
  else
    settle_failure(controller, name, done, changed)
  end
end
