-- A controller's hash. The fields named here are read once in a call, and written through `set`.

local buffer = require('buffer')
local call = require('call')

local controllers = {}

local TEXTS = { 'synced', 'paused', 'paused_objects', 'permit' }
local NUMBERS = {
  'worker_seen', 'served_since', 'limit', 'fleet_limit', 'served', 'turn', 'wakeups', 'woken_at',
  'resyncs', 'stale_before', 'bodies_missing_before',
}
local FIELDS = { unpack(TEXTS) }
for _, field in ipairs(NUMBERS) do
  table.insert(FIELDS, field)
end

local states, permits, names = {}, {}, nil

function controllers.get(controller)
  if not states[controller] then
    local state = {}
    for i, value in ipairs(buffer.run('HMGET', call.key('controller', controller), unpack(FIELDS))) do
      if i > #TEXTS then
        state[FIELDS[i]] = tonumber(value) or 0
      else
        state[FIELDS[i]] = value or nil
      end
    end
    states[controller] = state
  end
  return states[controller]
end

function controllers.set(controller, field, value)
  local state = controllers.get(controller)
  if state[field] ~= value then
    state[field] = value
    buffer.hset(call.key('controller', controller), field, value)
  end
end

function controllers.all()
  names = names or redis.call('SMEMBERS', call.key('controllers'))
  return names
end

function controllers.exists(controller)
  return redis.call('SISMEMBER', call.key('controllers'), controller) == 1
end

function controllers.is_synced(controller, fingerprint)
  return controllers.get(controller).synced == fingerprint
end

-- Workers look in at least four times in a lease.
local function has_missed_workers(controller)
  return call.now - controllers.get(controller).worker_seen > call.fleet.lease / 2
end

function controllers.note_worker(controller)
  if has_missed_workers(controller) then
    controllers.set(controller, 'served_since', call.now)
  end
  controllers.set(controller, 'worker_seen', call.now)
end

-- For how many milliseconds its workers have reached Redis without a break.
function controllers.served_for(controller)
  return has_missed_workers(controller) and 0 or call.now - controllers.get(controller).served_since
end

-- For how many more milliseconds a controller may write.
function controllers.permitted_for(controller)
  local permit = controllers.get(controller).permit or controller
  permits[permit] = permits[permit] or tonumber(redis.call('HGET', call.key('permit', permit), 'ends')) or 0
  return math.max(permits[permit] - call.now, 0)
end

-- The kind of each stream, by its id.
function controllers.streams(controller)
  return call.decoded(redis.call('HGET', call.key('controller', controller), 'streams'))
end

function controllers.ask_resync(controller)
  controllers.set(controller, 'resyncs', controllers.get(controller).resyncs + 1)
end

-- Nothing is claimed until every stream has been listed for the next resync.
function controllers.distrust_cache(controller)
  controllers.set(controller, 'stale_before', controllers.get(controller).resyncs + 1)
  controllers.set(controller, 'synced', nil)
end

-- The collector removes its objects.
function controllers.retire_stream(stream, kind)
  redis.call('DEL', call.key('stream', stream))
  redis.call('HSET', call.key('retired'), stream, kind)
end

function controllers.retire_streams(controller)
  for stream, kind in pairs(controllers.streams(controller)) do
    controllers.retire_stream(stream, kind)
  end
  states[controller] = nil
  buffer.run('HDEL', call.key('controller', controller), 'synced', 'worker_seen', 'streams', 'fingerprint', 'named')
end

return controllers
