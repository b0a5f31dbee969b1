-- Removes what nothing needs any more. Each operation is one bounded step: call it again with the
-- returned cursor until there is none. A step counts what it `removed`.

local buffer = require('buffer')
local call = require('call')
local controllers = require('controllers')
local memory = require('memory')
local records = require('records')
local series = require('series')

local ops = {}

local BATCH = 200
local ABANDONED_MS = 24 * 3600 * 1000
local SERIES_IDLE_MS = 7 * 24 * 3600 * 1000
local OF_A_CONTROLLER = {
  'controller', 'keys', 'fresh', 'low', 'running', 'failing', 'looping', 'expanding', 'expansions', 'permit',
  'paused',
}

local function scan(pattern, cursor)
  local following, found = unpack(redis.call('SCAN', cursor, 'MATCH', call.ROOT .. pattern, 'COUNT', 1000))
  return found, following ~= '0' and following or nil
end

function ops.collect_epochs(request)
  local current = call.key('')
  -- An epoch that has opened meanwhile makes more keys old, perhaps behind the cursor.
  local found, cursor = scan('epoch:*', request.epoch == call.epoch and request.cursor or '0')
  local keys = 0
  for _, key in ipairs(found) do
    if string.sub(key, 1, #current) ~= current then
      keys = keys + redis.call('UNLINK', key)
    end
  end
  if not cursor then
    redis.call('SET', call.key('collected'), 1)
  end
  return { cursor = cursor, epoch = call.epoch, removed = { keys = keys } }
end

local function collect_abandoned_controllers(removed)
  for _, controller in ipairs(controllers.all()) do
    if call.now - (tonumber(redis.call('HGET', call.key('controller', controller), 'led')) or 0) > ABANDONED_MS then
      controllers.retire_streams(controller)
      for _, part in ipairs(OF_A_CONTROLLER) do
        redis.call('UNLINK', call.key(part, controller))
      end
      redis.call('SREM', call.key('controllers'), controller)
      removed.controllers = removed.controllers + 1
    end
  end
end

local function collect_retired_stream(removed)
  local stream, kind = unpack(redis.call('HGETALL', call.key('retired')), 1, 2)
  if not stream then
    return false
  end
  local names = records.page('members', stream, '', nil, BATCH)
  records.prefetch(kind, names)
  for _, name in ipairs(names) do
    local record = records.get(stream, kind, name)
    records.forget(stream, kind, name, record)
    records.set_amounts(stream, record, nil)
    records.save(stream, kind, name, {})
    buffer.zrem(call.key('members', stream), name)
    if call.is_spent() then
      break
    end
  end
  if #names == 0 then
    redis.call('UNLINK', call.key('index', stream), call.key('sums', stream))
    redis.call('HDEL', call.key('retired'), stream)
    removed.streams = 1
  end
  return true
end

local function collect_idle_series(removed)
  local idle = redis.call('ZRANGEBYSCORE', series.USED, '-inf', call.now - SERIES_IDLE_MS, 'LIMIT', 0, BATCH)
  for _, name in ipairs(idle) do
    series.drop(name)
  end
  removed.series = #idle
  return #idle > 0
end

function ops.collect_unused(request)
  local removed = { controllers = 0 }
  collect_abandoned_controllers(removed)
  local has_more = collect_retired_stream(removed) or collect_idle_series(removed)
  return { cursor = has_more and request.cursor or nil, removed = removed }
end

local function is_stopped_for_room(controller)
  local state = controllers.get(controller)
  return not state.synced and state.stale_before > 0 and memory.is_full()
end

-- The last resort. No pass runs that would remove the history of an object that has gone.
function ops.collect_history(request)
  for _, controller in ipairs(controllers.all()) do
    if is_stopped_for_room(controller) then
      local found, cursor = scan('history:*', request.cursor)
      for _, key in ipairs(found) do
        redis.call('DEL', key)
      end
      return { cursor = cursor, removed = { histories = #found } }
    end
  end
end

return ops
