-- How a watcher comes to lead a controller, and what it tells Redis besides events.

local call = require('call')
local controllers = require('controllers')
local epoch = require('epoch')
local fencing = require('fencing')
local memory = require('memory')
local pauses = require('pauses')

local ops = {}

local LONGEST_RELIST_PAUSE_MS = 300 * 1000

local function why_list_again(state)
  if memory.is_full() then
    return 'to drop bodies'
  elseif state.stale_before > state.resyncs then
    return 'to add objects'
  elseif state.bodies_missing_before > state.resyncs and memory.is_ample() then
    return 'to add bodies'
  end
end

-- A list makes the cache fit the room that there is now. It is tried ever less often for one reason.
local function fit_cache_to_memory(controller)
  local key, reason = call.key('controller', controller), why_list_again(controllers.get(controller))
  if not reason then
    return
  end
  local last_reason, pause, at = unpack(redis.call('HMGET', key, 'relist_reason', 'relist_pause', 'relist_at'))
  local waited = call.now - (tonumber(at) or 0)
  if reason ~= last_reason or waited > 2 * LONGEST_RELIST_PAUSE_MS then
    pause = call.fleet.lease / 2
  end
  if waited >= tonumber(pause) then
    controllers.ask_resync(controller)
    pause = math.min(2 * pause, LONGEST_RELIST_PAUSE_MS)
    redis.call('HSET', key, 'relist_reason', reason, 'relist_pause', pause, 'relist_at', call.now)
  end
end

function ops.keep_leading(request)
  redis.call('PEXPIRE', call.key('leader', request.controller), call.fleet.lease)
  redis.call('HSET', call.key('controller', request.controller), 'led', call.now)
  fit_cache_to_memory(request.controller)
  return { resyncs = controllers.get(request.controller).resyncs }
end

function ops.resign(request)
  redis.call('DEL', call.key('leader', request.controller))
end

local function declare_streams(request)
  for stream in pairs(request.streams) do
    redis.call('HDEL', call.key('retired'), stream)
  end
  redis.call('HSET', call.key('controller', request.controller), 'streams', cjson.encode(request.streams))
end

function ops.set_streams(request)
  for stream, kind in pairs(controllers.streams(request.controller)) do
    if not request.streams[stream] then
      controllers.retire_stream(stream, kind)
    end
  end
  declare_streams(request)
  local key = call.key('controller', request.controller)
  redis.call('HSET', key, 'about', request.about)
  if request.named then
    redis.call('HSET', key, 'named', 1)
  else
    redis.call('HDEL', key, 'named')
  end
end

-- A pause that was set or lifted after the watcher's look at the cluster is newer than that look.
function ops.pause_edits(request)
  return { edits = redis.call('HGET', call.key('controller', request.controller), 'pause_edits') or '' }
end

function ops.mirror_pause(request)
  if ops.pause_edits(request).edits == request.edits then
    pauses.set_controller(request.controller, request.paused)
    pauses.set_objects(request.controller, request.objects)
  end
end

-- The next operation finds no epoch, and opens one.
function ops.start_over()
  redis.call('HDEL', epoch.META, 'epoch')
end

ops = fencing.for_the_leader(ops)

-- Past epochs go first, or the cache would need room twice. Lists wait until the last epoch's claims
-- must have lapsed, so that they hold all its writes. Claims wait in turn, for the lists.
function ops.lead(request)
  local controller, lock = call.key('controller', request.controller), call.key('leader', request.controller)
  if redis.call('EXISTS', call.key('collected')) == 0 then
    return { must_collect = true }
  elseif call.now < epoch.opens_at then
    return { retry_in = epoch.opens_at - call.now }
  elseif not redis.call('SET', lock, request.token, 'NX', 'PX', call.fleet.lease) then
    return { retry_in = redis.call('PTTL', lock) }
  end
  if redis.call('HGET', controller, 'fingerprint') ~= request.fingerprint then
    controllers.retire_streams(request.controller)
    redis.call('HSET', controller, 'fingerprint', request.fingerprint)
    declare_streams(request)
  end
  redis.call('HSET', controller, 'leader', request.holder, 'led', call.now, 'permit', request.permit)
  -- The new leader needs time to reach each stream, above all those added at run time.
  for stream in pairs(controllers.streams(request.controller)) do
    if redis.call('HEXISTS', call.key('stream', stream), 'heard') == 1 then
      redis.call('HSET', call.key('stream', stream), 'heard', call.now)
    end
  end
  -- Streams added at run time outlive their leader, and so must their description.
  if not redis.call('HGET', controller, 'named') then
    redis.call('HSET', controller, 'about', request.about)
  end
  redis.call('SADD', call.key('controllers'), request.controller)
  return { leading = true }
end

return ops
