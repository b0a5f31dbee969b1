-- Turns a leading watcher's lists and events into cache and queue entries.
--
-- A stream's hash holds: checkpoint, listing (while a list is unfinished), synced, resynced, heard
-- (from its reflector), contact (with the API server) and problem.

local buffer = require('buffer')
local call = require('call')
local controllers = require('controllers')
local fanout = require('fanout')
local fencing = require('fencing')
local memory = require('memory')
local reads = require('reads')
local records = require('records')
local workqueue = require('workqueue')

local ops = {}

local PAGE = 200
local RESYNC = { cause = 'resync', low = true }

function ops.position(request)
  local stream = call.key('stream', request.stream)
  redis.call('HSET', stream, 'heard', call.now)
  local checkpoint, listing, resynced = unpack(redis.call('HMGET', stream, 'checkpoint', 'listing', 'resynced'))
  return {
    checkpoint = checkpoint or nil,
    unfinished = listing ~= false,
    resynced = tonumber(resynced) or 0,
    resyncs = controllers.get(request.controller).resyncs,
    expanding = redis.call('EXISTS', call.key('expanding', request.controller)) == 1 or nil,
  }
end

function ops.report(request)
  local stream = call.key('stream', request.stream)
  if request.problem then
    redis.call('HSET', stream, 'problem', request.problem)
  else
    redis.call('HDEL', stream, 'problem')
    redis.call('HSET', stream, 'contact', call.now)
  end
end

function ops.begin_list(request)
  local list = redis.call('INCR', call.key('lists'))
  redis.call('HSET', call.key('stream', request.stream), 'listing', list)
  return { list = list }
end

local function why_for(request, item, what, event, except)
  local text = request.low and 'the first list' or request.noun .. ' ' .. item.name .. ' ' .. what
  return { cause = text .. '\n' .. (item.traceparent or ''), event = event, low = request.low, except = except or nil }
end

-- A watch reports an object that leaves its selector just as it does a deletion. With the UID,
-- `trimtab explain` can ask the cluster which it was.
local function removal(uid)
  return 'was deleted or deselected' .. (uid and ' (UID ' .. string.sub(uid, 1, 8) .. ')' or '')
end

local function notify(controller, old_keys, new_keys, why)
  local keys, seen = {}, {}
  for _, side in ipairs({ old_keys or {}, new_keys or {} }) do
    for _, key in ipairs(side) do
      if not seen[key] then
        seen[key], keys[#keys + 1] = true, key
      end
    end
  end
  fanout.add(controller, keys, why)
end

-- The key whose own write this event echoes. That key needs no telling: a pass that wrote is
-- followed by one more, which sees the write.
local function take_echo(record, item)
  local writer = record.own and record.own[item.version]
  for version in pairs(record.own or {}) do
    if not call.newer(version, item.version) then
      record.own[version] = nil
    end
  end
  if record.own and not next(record.own) then
    record.own = nil
  end
  return writer
end

local function set_delivered(request, record, item)
  records.set_amounts(request.stream, record, item.amounts)
  record.keys, record.digest, record.listed = item.keys, item.digest, item.digest and request.list
  record.uncached = record.listed and item.uncached
end

-- An item that is `uncached` still has keys and amounts. With neither, it has no digest.
local function observe_version(request, item, record, body)
  local list, is_outdated = request.list, records.predates(record.stamp, request.list)
  if not item.uncached then
    if is_outdated or not records.supersedes(record, item) then
      records.place(request.stream, request.kind, item, record, body, list)
    end
  elseif record.version and (is_outdated or not call.newer(record.version, item.version)) then
    records.forget(request.stream, request.kind, item.name, record)
  end
  local echo = take_echo(record, item)
  if record.digest ~= item.digest then
    -- A list may have skipped someone else's version on its way to ours.
    local what = record.digest and 'changed' or 'appeared'
    local why = why_for(request, item, what, records.event_id(item), not list and echo)
    notify(request.controller, record.keys, item.keys, why)
  elseif request.resync then
    fanout.add(request.controller, item.keys, RESYNC)
  end
  set_delivered(request, record, item)
end

local function observe_removal(request, item, record)
  local echo = record.uid == item.uid and record.deleted_by
  if not (record.version and call.newer(record.version, item.version)) then
    records.forget(request.stream, request.kind, item.name, record)
  end
  notify(request.controller, record.keys, item.keys, why_for(request, item, removal(item.uid), records.event_id(item), echo))
  set_delivered(request, record, {})
end

local function observe(request, item, body)
  local record = records.get(request.stream, request.kind, item.name)
  if item.gone then
    observe_removal(request, item, record)
  elseif item.digest and not next(record) and memory.is_full() then
    return controllers.distrust_cache(request.controller)
  else
    observe_version(request, item, record, body)
  end
  records.save(request.stream, request.kind, item.name, record)
end

-- A batch of watch events with its checkpoint, or a part of a list. Says how many items it `took`.
function ops.deliver(request)
  local names, took = {}, 0
  for i, item in ipairs(request.items) do
    names[i] = item.name
  end
  records.prefetch(request.kind, names)
  while took < #names and not call.is_spent() do
    took = took + 1
    observe(request, request.items[took], call.next_body())
    call.spend(2)
  end
  local stream = call.key('stream', request.stream)
  buffer.hset(stream, 'heard', call.now)
  buffer.hset(stream, 'contact', call.now)
  if request.checkpoint then
    buffer.hset(stream, 'checkpoint', took == #names and request.checkpoint or request.items[took].version)
  end
  return { took = took, expanding = fanout.finish(request.controller) }
end

function ops.expand(request)
  return { expanding = fanout.finish(request.controller, true) }
end

local function prune(request, name)
  local record = records.get(request.stream, request.kind, name)
  local is_listed = record.listed == request.list
  if is_listed and not (record.uncached and record.version) then
    return
  end
  local what = removal(record.uid)
  local is_newer_than_list = record.version and call.newer(record.version, request.version)
  if not is_newer_than_list or records.predates(record.stamp, request.list) then
    records.forget(request.stream, request.kind, name, record)
  end
  if not is_listed then
    fanout.add(request.controller, record.keys, why_for(request, { name = name }, what, name .. '@unlisted'))
    set_delivered(request, record, {})
  end
  records.save(request.stream, request.kind, name, record)
  if not next(record) then
    buffer.zrem(call.key('members', request.stream), name)
  end
end

local function mark_synced(controller)
  for stream, kind in pairs(controllers.streams(controller)) do
    local synced, resynced = unpack(redis.call('HMGET', call.key('stream', stream), 'synced', 'resynced'))
    local is_fresh = synced and (tonumber(resynced) or 0) >= controllers.get(controller).stale_before
    if not (string.find(kind, '@named$') or is_fresh) then
      return
    end
  end
  controllers.set(controller, 'synced', redis.call('HGET', call.key('controller', controller), 'fingerprint'))
end

-- Removes a page of what a complete list did not hold. The checkpoint moves first, so that a late
-- write-through cannot bring back an object behind the cursor.
function ops.finish_list(request)
  local controller, stream = request.controller, call.key('stream', request.stream)
  redis.call('HSET', stream, 'checkpoint', request.version, 'heard', call.now)
  local page = records.page('members', request.stream, '', request.after, PAGE)
  local after = page[PAGE]
  records.prefetch(request.kind, page)
  for _, name in ipairs(page) do
    prune(request, name)
    if call.is_spent() then
      after = name
      break
    end
  end
  if not after then
    redis.call('HDEL', stream, 'listing')
    redis.call('HSET', stream, 'synced', 1, 'resynced', request.resyncs)
    mark_synced(controller)
    fanout.add(controller, request.keys, why_for(request, { name = '' }, 'is watched', request.stream .. '@listed'))
  end
  local expanding = fanout.finish(controller)
  workqueue.wake(controller)
  return { after = after, expanding = expanding }
end

-- One object for each value of an index, and every object that has too many values to say.
function ops.sample_index(request)
  local names, after = {}, request.after
  while not reads.is_reply_full() do
    local prefix = request.index .. '\0'
    local from = after and '(' .. after .. (request.every and '' or '\255') or '[' .. prefix
    local entry = redis.call('ZRANGEBYLEX', call.key('index', request.stream), from, '(' .. prefix .. '\255', 'LIMIT', 0, 1)[1]
    if not entry then
      return { names = names, has_wide = records.summary(request.kind).has_wide }
    end
    local valued, name = string.match(entry, '^(.*%z)(.*)$')
    table.insert(names, name)
    reads.add_body(request.kind, name)
    call.spend(2)
    after = request.every and entry or valued
  end
  return { names = names, after = after }
end

return fencing.for_the_leader(ops)
