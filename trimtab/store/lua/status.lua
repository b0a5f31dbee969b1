-- Questions from people and from metrics. None of these writes.

local function ago(time)
  return time and (now - time) / 1000 or nil
end

local function oldest(zset)
  return tonumber(redis.call('ZRANGE', zset, 0, 0, 'WITHSCORES')[2])
end

local function is_served(controller)
  local seen = redis.call('HGET', key('controller', controller), 'worker_seen')
  return seen and now - seen <= WORKER_SILENCE_MS
end

local function running_for(controller)
  local seconds = {}
  for _, name in ipairs(redis.call('SMEMBERS', key('running', controller))) do
    table.insert(seconds, ago(redis.call('HGET', key('key', controller, name), 'started')) or 0)
  end
  return seconds
end

local function stream_states(controller)
  local states = {}
  for stream in pairs(decoded(redis.call('HGET', key('controller', controller), 'streams'))) do
    local checkpoint, listing, contact, problem =
      unpack(redis.call('HMGET', key('stream', stream), 'checkpoint', 'listing', 'contact', 'problem'))
    states[stream] = {
      checkpoint = checkpoint or nil,
      listing = listing ~= false,
      silence = ago(contact),
      problem = problem or nil,
      objects = redis.call('ZCARD', key('members', stream)),
    }
  end
  return states
end

local function controller_state(controller)
  local synced, leader, limit, fleet_limit, paused, about, judged_stuck = unpack(redis.call('HMGET',
    key('controller', controller), 'synced', 'leader', 'limit', 'fleet_limit', 'paused', 'about', 'stuck_count'))
  local permit = redis.call('HGET', key('controller', controller), 'permit')
  local fresh, low, failing = key('fresh', controller), key('low', controller), key('failing', controller)
  return {
    leader = redis.call('EXISTS', key('leader', controller)) == 1 and leader or nil,
    synced = synced ~= false,
    served = is_served(controller),
    paused = paused ~= false,
    permitted = permitted_for(permit) > 0,
    standing = permit and (redis.call('HGET', key('permit', permit), 'standing') or '{}') or nil,
    limit = tonumber(limit) or 0,
    fleet_limit = tonumber(fleet_limit) or 0,
    fresh = redis.call('ZCARD', fresh),
    low = redis.call('ZCARD', low),
    longest_wait = ago(math.min(oldest(fresh) or now, oldest(low) or now)),
    running_for = running_for(controller),
    failing = redis.call('ZCARD', failing),
    long_failing = redis.call('ZCOUNT', failing, '-inf', now - request.stuck_after),
    judged_stuck = tonumber(judged_stuck) or 0,
    streams = stream_states(controller),
    about = about or nil,
  }
end

function ops.fleet_state()
  local controllers = {}
  for _, controller in ipairs(redis.call('SMEMBERS', key('controllers'))) do
    controllers[controller] = controller_state(controller)
  end
  return { epoch = epoch, controllers = controllers, delayed = redis.call('ZCARD', key('delayed')) }
end

function ops.checkpoint()
  return { checkpoint = redis.call('HGET', key('stream', request.stream), 'checkpoint') or nil }
end

local function latest_notable(controller, name)
  for _, entry in ipairs(redis.call('LRANGE', history_of(controller, name), 0, KEPT[QUIET])) do
    if string.sub(entry, 1, 1) == NOTABLE then
      return entry
    end
  end
  return ''
end

-- The keys that have failed for longest, each with its last failure.
function ops.failing()
  local controller, failing = request.controller, {}
  local found = redis.call('ZRANGE', key('failing', controller), 0, request.most - 1, 'WITHSCORES')
  for i = 1, #found, 2 do
    table.insert(failing, { key = found[i], seconds = ago(found[i + 1]) })
    table.insert(bodies, latest_notable(controller, found[i]))
  end
  return { failing = failing }
end

function ops.judged_stuck()
  bodies = { redis.call('HGET', key('controller', request.controller), 'stuck') or '' }
  return {}
end

local function place_in_line(controller, name)
  local fresh = key('fresh', controller)
  local among_fresh, among_low = redis.call('ZRANK', fresh, name), redis.call('ZRANK', key('low', controller), name)
  return among_fresh or (among_low and among_low + redis.call('ZCARD', fresh)) or nil
end

function ops.examine()
  local controller, name = request.controller, request.key
  local worker, started, hold, failures =
    unpack(redis.call('HMGET', key('key', controller, name), 'worker', 'started', 'hold', 'failures'))
  local due = redis.call('ZSCORE', key('delayed'), member(controller, name))
  local record = request.stream and load_record(request.stream, request.kind, name) or {}
  bodies = redis.call('LRANGE', history_of(controller, name), 0, -1)
  return {
    worker = worker or nil,
    running_for = ago(started),
    ahead = place_in_line(controller, name),
    due_in = due and -ago(due) or nil,
    hold = hold or nil,
    failures = tonumber(failures),
    cached_version = not record.gone and record.version or nil,
    ignored = record.digest ~= nil and not (record.keys and record.keys[1]),
  }
end
