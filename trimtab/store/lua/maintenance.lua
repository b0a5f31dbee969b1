-- What time alone brings about: delays end, claims expire, wake-ups get lost, garbage collects.

local BATCH = 200
local LOST_WAKEUP_MS = 1000
local ABANDONED_MS = 24 * 3600 * 1000
local COUNTER_IDLE_MS = 7 * 24 * 3600 * 1000

local function due(zset, before)
  return redis.call('ZRANGEBYSCORE', zset, '-inf', before, 'LIMIT', 0, BATCH)
end

local function fire_delays()
  for _, entry in ipairs(due(key('delayed'), now)) do
    local controller, name = split(entry)
    local held = redis.call('HDEL', key('key', controller, name), 'hold') == 1
    make_ready(controller, name, held and 'a retry' or 'a delay')
  end
end

local function remember_lost_pass(controller, name)
  local token, worker, started, cause =
    unpack(redis.call('HMGET', key('key', controller, name), 'token', 'worker', 'started', 'cause'))
  remember(controller, name, NOTABLE .. cjson.encode({
    id = string.sub(token or '', 1, 8),
    at = (tonumber(started) or now) / 1000,
    cause = string.match(cause or '', '^[^\n]*'),
    worker = worker or '',
    result = 'lost',
    reason = 'LeaseExpired',
  }))
  tally('lost ' .. controller, 1)
end

-- A dead process takes bystanders with it, so a key backs off only if it was running in isolation.
local function recover_claims()
  local expired = due(key('leases'), now)
  for _, entry in ipairs(expired) do
    local controller, name = split(entry)
    local state = key('key', controller, name)
    remember_lost_pass(controller, name)
    release(controller, name)
    redis.call('HSET', state, 'doubt', '?')
    local crashes = redis.call('HINCRBY', state, 'crashes', 1)
    if crashes > CRASHES_BEFORE_ISOLATION then
      back_off_after_crash(controller, name, crashes)
    else
      make_ready(controller, name, 'an expired lease')
    end
  end
  return expired
end

local function forget_lost_wakeups(controller)
  local oldest = tonumber(redis.call('LINDEX', key('wakeups', controller), 0))
  local overdue = oldest and now - oldest > LOST_WAKEUP_MS
  if overdue and redis.call('LLEN', fleet.broker_queues .. controller) == 0 then
    redis.call('DEL', key('wakeups', controller))
  end
end

local function has_backlog(controller)
  local paused, permit = unpack(redis.call('HMGET', key('controller', controller), 'paused', 'permit'))
  return ready_count(controller) > 0 and not paused and permitted_for(permit) > 0
end

-- Every worker calls this at least twice a second, and says which controllers it serves.
function ops.tick()
  local unsynced = {}
  for controller, served in pairs(request.serving) do
    if is_synced(controller, served.fingerprint) then
      local state = key('controller', controller)
      redis.call('HSET', state, 'worker_seen', now, 'limit', served.limit, 'fleet_limit', fleet.limit)
    else
      table.insert(unsynced, controller)
    end
  end
  fire_delays()
  local expired = recover_claims()
  local backlog = false
  for _, controller in ipairs(redis.call('SMEMBERS', key('controllers'))) do
    forget_lost_wakeups(controller)
    wake(controller)
    backlog = backlog or (request.serving[controller] and has_backlog(controller)) or false
  end
  local next_due = redis.call('ZRANGE', key('delayed'), 0, 0, 'WITHSCORES')[2]
  return { expired = expired, unsynced = unsynced, backlog = backlog, next_due = next_due and next_due - now }
end

-- Takes the lead from a watcher that renews its leader lock while one of its streams says nothing.
function ops.depose_stalled()
  local stalled = {}
  for _, controller in ipairs(redis.call('SMEMBERS', key('controllers'))) do
    for stream, kind in pairs(decoded(redis.call('HGET', key('controller', controller), 'streams'))) do
      local heard = tonumber(redis.call('HGET', key('stream', stream), 'heard'))
      if heard and now - heard > request.silence and redis.call('DEL', key('leader', controller)) == 1 then
        table.insert(stalled, member(controller, kind))
      end
    end
  end
  return { stalled = stalled }
end

local function edit_pauses(set, value)
  if redis.call('SISMEMBER', key('controllers'), request.controller) == 1 then
    redis.call('HINCRBY', key('controller', request.controller), 'pause_edits', 1)
    set(request.controller, value)
  end
  return {}
end

function ops.pause()
  return edit_pauses(set_paused, request.paused)
end

function ops.pause_objects()
  return edit_pauses(set_paused_objects, request.objects)
end

function ops.note_stuck()
  redis.call('HSET', key('controller', request.controller), 'stuck', ARGV[FIRST_BODY], 'stuck_count', request.count)
  return {}
end

function ops.tally()
  for series, amount in pairs(request.totals) do
    tally(series, amount)
  end
  return {}
end

function ops.resync()
  if redis.call('SISMEMBER', key('controllers'), request.controller) == 1 then
    redis.call('HINCRBY', key('controller', request.controller), 'resyncs', 1)
  end
  return {}
end

local function collect_abandoned_controllers()
  for _, controller in ipairs(redis.call('SMEMBERS', key('controllers'))) do
    local state = key('controller', controller)
    if now - (tonumber(redis.call('HGET', state, 'led')) or 0) > ABANDONED_MS then
      retire(state)
      for _, part in ipairs({ 'controller', 'fresh', 'low', 'causes', 'wakeups', 'failing', 'permit', 'paused' }) do
        redis.call('UNLINK', key(part, controller))
      end
      redis.call('SREM', key('controllers'), controller)
    end
  end
end

local function collect_retired_stream()
  local stream, kind = unpack(redis.call('HGETALL', key('retired')), 1, 2)
  if not stream then
    return false
  end
  local names = redis.call('ZRANGE', key('members', stream), 0, BATCH - 1)
  for _, name in ipairs(names) do
    set_entries(stream, name, load_record(stream, kind, name), nil)
    save_record(stream, kind, name, {})
  end
  if #names == 0 then
    redis.call('UNLINK', key('index', stream))
    redis.call('HDEL', key('retired'), stream)
  end
  return true
end

local function collect_idle_counters()
  local idle = due(ROOT .. 'counted', now - COUNTER_IDLE_MS)
  for _, series in ipairs(idle) do
    drop_series(series)
  end
  return #idle > 0
end

local function collect_key(found)
  local current = key('')
  if string.sub(found, 1, #current) ~= current then
    return redis.call('UNLINK', found)
  end
  local controller, name = string.match(string.sub(found, #current + 1), '^key:([^:]+):(.*)$')
  if controller and redis.call('SISMEMBER', key('controllers'), controller) == 0 then
    redis.call('ZREM', key('delayed'), member(controller, name))
    return redis.call('UNLINK', found)
  end
end

-- One bounded step. Call again with the returned cursor until there is none.
function ops.collect()
  collect_abandoned_controllers()
  if collect_retired_stream() or collect_idle_counters() then
    return { cursor = request.cursor }
  end
  local cursor, found = unpack(redis.call('SCAN', request.cursor, 'MATCH', ROOT .. 'epoch:*', 'COUNT', 1000))
  for _, each in ipairs(found) do
    collect_key(each)
  end
  return { cursor = cursor ~= '0' and cursor or nil }
end
