-- Questions from people and from metrics. None of these changes anything.

local call = require('call')
local controllers = require('controllers')
local history = require('history')
local records = require('records')
local workqueue = require('workqueue')

local ops = {}

local function ago(time)
  return time and (call.now - time) / 1000 or nil
end

local function oldest(zset)
  return tonumber(redis.call('ZRANGE', zset, 0, 0, 'WITHSCORES')[2])
end

local function running_for(controller)
  local seconds, running = {}, redis.call('ZRANGE', call.key('running', controller), 0, -1, 'WITHSCORES')
  for i = 2, #running, 2 do
    table.insert(seconds, ago(running[i]))
  end
  return seconds
end

local function stream_states(controller)
  local states = {}
  for stream, kind in pairs(controllers.streams(controller)) do
    local checkpoint, listing, contact, problem =
      unpack(redis.call('HMGET', call.key('stream', stream), 'checkpoint', 'listing', 'contact', 'problem'))
    states[stream] = {
      checkpoint = checkpoint or nil,
      listing = listing ~= false,
      silence = ago(contact),
      problem = problem or nil,
      objects = redis.call('ZCARD', call.key('members', stream)),
      index_entries = redis.call('ZCARD', call.key('index', stream)),
      body_bytes = (records.summary(kind).bytes or {})[stream] or 0,
    }
  end
  return states
end

local function controller_state(controller, stuck_after)
  local state = controllers.get(controller)
  local leader, about, judged_stuck =
    unpack(redis.call('HMGET', call.key('controller', controller), 'leader', 'about', 'stuck_count'))
  local fresh, low, failing = call.key('fresh', controller), call.key('low', controller), call.key('failing', controller)
  return {
    leader = redis.call('EXISTS', call.key('leader', controller)) == 1 and leader or nil,
    synced = state.synced ~= nil,
    served = workqueue.is_served(controller),
    paused = state.paused ~= nil,
    permitted = controllers.permitted_for(controller) > 0,
    standing = state.permit and (redis.call('HGET', call.key('permit', state.permit), 'standing') or '{}'),
    lacks_bodies = state.bodies_missing_before > state.resyncs,
    limit = state.limit,
    fleet_limit = state.fleet_limit,
    fresh = redis.call('ZCARD', fresh) + redis.call('ZCARD', call.key('expanding', controller)),
    low = redis.call('ZCARD', low),
    longest_wait = ago(math.min(oldest(fresh) or call.now, oldest(low) or call.now)),
    running_for = running_for(controller),
    failing = redis.call('ZCARD', failing),
    looping = redis.call('ZCARD', call.key('looping', controller)),
    long_failing = redis.call('ZCOUNT', failing, '-inf', call.now - stuck_after),
    judged_stuck = tonumber(judged_stuck) or 0,
    streams = stream_states(controller),
    about = about or nil,
  }
end

function ops.fleet_state(request)
  local states = {}
  for _, controller in ipairs(controllers.all()) do
    states[controller] = controller_state(controller, request.stuck_after)
  end
  return { epoch = call.epoch, controllers = states, delayed = redis.call('ZCARD', call.key('delayed')) }
end

function ops.checkpoint(request)
  return { checkpoint = redis.call('HGET', call.key('stream', request.stream), 'checkpoint') or nil }
end

local function latest_notable(controller, name)
  for _, entry in ipairs(redis.call('LRANGE', history.key(controller, name), 0, history.QUIET_KEPT)) do
    if string.sub(entry, 1, 1) == history.NOTABLE then
      return entry
    end
  end
  return ''
end

-- The keys that have been `failing`, or `looping`, for longest, each with its last such pass.
function ops.troubled(request)
  local controller, failing = request.controller, {}
  local found = redis.call('ZRANGE', call.key(request.by, controller), 0, request.most - 1, 'WITHSCORES')
  for i = 1, #found, 2 do
    table.insert(failing, { key = found[i], seconds = ago(found[i + 1]) })
    table.insert(call.bodies, latest_notable(controller, found[i]))
  end
  return { failing = failing }
end

function ops.judged_stuck(request)
  call.bodies[1] = redis.call('HGET', call.key('controller', request.controller), 'stuck') or ''
end

local function place_in_line(controller, name)
  local fresh = call.key('fresh', controller)
  local among_fresh, among_low = redis.call('ZRANK', fresh, name), redis.call('ZRANK', call.key('low', controller), name)
  return among_fresh or (among_low and among_low + redis.call('ZCARD', fresh)) or nil
end

function ops.examine(request)
  local controller, name = request.controller, request.key
  local state = workqueue.rows(controller):get(name)
  local due = redis.call('ZSCORE', call.key('delayed'), workqueue.member(controller, name))
  local record = request.stream and records.get(request.stream, request.kind, name) or {}
  call.bodies = redis.call('LRANGE', history.key(controller, name), 0, -1)
  return {
    worker = state.worker,
    running_for = ago(state.started),
    ahead = place_in_line(controller, name),
    due_in = due and -ago(due) or nil,
    hold = state.hold,
    failures = state.failures,
    is_looping = state.loop and state.loop.is_hot,
    cached_version = not record.gone and record.version or nil,
    ignored = record.digest ~= nil and not (record.keys and record.keys[1]),
  }
end

return ops
