-- What watchers do: lead a controller, and turn its streams into cache and queue entries.
--
-- A stream's hash holds: checkpoint, listing (while a list is unfinished), synced, resynced, heard
-- (from its reflector), contact (with the API server) and problem.

local PRUNE_PAGE = 200

local function retire(controller_key)
  for stream, kind in pairs(decoded(redis.call('HGET', controller_key, 'streams'))) do
    redis.call('DEL', key('stream', stream))
    redis.call('HSET', key('retired'), stream, kind)
  end
  redis.call('HDEL', controller_key, 'synced', 'worker_seen', 'streams', 'fingerprint', 'named')
end

-- Lists wait until the last epoch's claims must have lapsed, so that they hold all its writes.
-- Claims wait in turn, for the lists.
function ops.lead()
  local controller = key('controller', request.controller)
  if now < opens_at then
    return {}
  end
  if not redis.call('SET', key('leader', request.controller), request.token, 'NX', 'PX', fleet.lease) then
    return {}
  end
  if redis.call('HGET', controller, 'fingerprint') ~= request.fingerprint then
    retire(controller)
    redis.call('HSET', controller, 'fingerprint', request.fingerprint, 'streams', cjson.encode(request.streams))
    for stream in pairs(request.streams) do
      redis.call('HDEL', key('retired'), stream)
    end
  end
  redis.call('HSET', controller, 'leader', request.holder, 'led', now, 'permit', request.permit)
  -- The new leader needs time to reach each stream, above all those added at run time.
  for stream in pairs(decoded(redis.call('HGET', controller, 'streams'))) do
    if redis.call('HEXISTS', key('stream', stream), 'heard') == 1 then
      redis.call('HSET', key('stream', stream), 'heard', now)
    end
  end
  -- Streams added at run time outlive their leader, and so must their description.
  if not redis.call('HGET', controller, 'named') then
    redis.call('HSET', controller, 'about', request.about)
  end
  redis.call('SADD', key('controllers'), request.controller)
  return { leading = true }
end

-- Every other operation of a watcher is fenced by its leader lock.
local function as_leader(name, operation)
  ops[name] = function()
    if redis.call('GET', key('leader', request.controller)) ~= request.token then
      return { lost = true }
    end
    return operation(request.controller, request.stream and key('stream', request.stream)) or {}
  end
end

local function resyncs_asked(controller)
  return tonumber(redis.call('HGET', key('controller', controller), 'resyncs')) or 0
end

as_leader('keep_leading', function(controller)
  redis.call('PEXPIRE', key('leader', controller), fleet.lease)
  redis.call('HSET', key('controller', controller), 'led', now)
  return { resyncs = resyncs_asked(controller) }
end)

as_leader('set_streams', function(controller)
  local controller_key = key('controller', controller)
  for stream, kind in pairs(decoded(redis.call('HGET', controller_key, 'streams'))) do
    if not request.streams[stream] then
      redis.call('DEL', key('stream', stream))
      redis.call('HSET', key('retired'), stream, kind)
    end
  end
  for stream in pairs(request.streams) do
    redis.call('HDEL', key('retired'), stream)
  end
  redis.call('HSET', controller_key, 'streams', cjson.encode(request.streams), 'about', request.about)
  if request.named then
    redis.call('HSET', controller_key, 'named', 1)
  else
    redis.call('HDEL', controller_key, 'named')
  end
end)

-- One object for each value of an index.
as_leader('sample_index', function()
  local names, prefix = {}, request.index .. '\0'
  local from = '[' .. prefix
  while true do
    local entry = redis.call('ZRANGEBYLEX', key('index', request.stream), from, '(' .. prefix .. '\255', 'LIMIT', 0, 1)[1]
    if not entry then
      return { names = names }
    end
    local valued, name = string.match(entry, '^(.*%z)(.*)$')
    table.insert(names, name)
    table.insert(bodies, redis.call('HGET', key('object', request.kind, name), 'body') or '')
    from = '(' .. valued .. '\255'
  end
end)

as_leader('resign', function(controller)
  redis.call('DEL', key('leader', controller))
end)

as_leader('position', function(controller, stream)
  redis.call('HSET', stream, 'heard', now)
  local checkpoint, listing, resynced = unpack(redis.call('HMGET', stream, 'checkpoint', 'listing', 'resynced'))
  return {
    checkpoint = checkpoint or nil,
    unfinished = listing ~= false,
    resynced = tonumber(resynced) or 0,
    resyncs = resyncs_asked(controller),
  }
end)

as_leader('report', function(_, stream)
  if request.problem then
    redis.call('HSET', stream, 'problem', request.problem)
  else
    redis.call('HDEL', stream, 'problem')
    redis.call('HSET', stream, 'contact', now)
  end
end)

as_leader('begin_list', function(_, stream)
  local list = redis.call('INCR', key('lists'))
  redis.call('HSET', stream, 'listing', list)
  return { list = list }
end)

local function cause_of(item, what)
  local text = request.low and 'the first list' or request.noun .. ' ' .. item.name .. ' ' .. what
  return text .. '\n' .. (item.traceparent or '')
end

-- Calls `visit` once for each key. `@index:NAME/VALUE` stands for the objects with that value if
-- they are primary ones, and otherwise for the keys that they were last mapped to.
local function each_key(keys, visit, seen)
  for _, name in ipairs(keys or {}) do
    local index, value = string.match(name, '^(@index:[^/]*)/(.*)$')
    if not seen[name] then
      seen[name] = true
      if not index then
        visit(name)
      end
      local where = index and request.indexed[index] or { streams = {} }
      for _, stream in ipairs(where.streams) do
        local prefix = where.name .. '\0' .. value .. '\0'
        for _, entry in ipairs(redis.call('ZRANGEBYLEX', key('index', stream), '[' .. prefix, '(' .. prefix .. '\255')) do
          local found = string.sub(entry, #prefix + 1)
          each_key(where.primary and { found } or load_record(stream, where.kind, found).keys, visit, seen)
        end
      end
    end
  end
end

local function notify(controller, record, keys, cause, event, except)
  local seen = { [except or ''] = true }
  local function visit(name)
    enqueue(controller, name, cause, event, request.low)
  end
  each_key(record.keys, visit, seen)
  each_key(keys, visit, seen)
end

-- The key whose own write this event echoes. That key needs no telling: a pass that wrote is
-- followed by one more, which starts with the write in the cache.
local function take_echo(record, item)
  local writer = record.own and record.own[item.version]
  for version in pairs(record.own or {}) do
    if not newer(version, item.version) then
      record.own[version] = nil
    end
  end
  if record.own and not next(record.own) then
    record.own = nil
  end
  return writer
end

local resynced_keys = {}

local function observe_version(controller, item, record, body)
  local list = request.list
  if predates(record.stamp, list) or not supersedes(record, item) then
    place(request.stream, request.kind, item, record, body, list)
  end
  local echo = take_echo(record, item)
  if record.digest ~= item.digest then
    -- A list may have skipped someone else's version on its way to ours.
    local cause = cause_of(item, record.digest and 'changed' or 'appeared')
    notify(controller, record, item.keys, cause, event_id(item), not list and echo)
  elseif request.resync then
    each_key(item.keys, function(name)
      enqueue(controller, name, 'resync', nil, true)
    end, resynced_keys)
  end
  record.keys, record.digest, record.listed = item.keys, item.digest, list
end

local function observe_removal(controller, item, record)
  local echo = record.uid == item.uid and record.deleted_by
  if not (record.version and newer(record.version, item.version)) then
    forget(request.stream, item.name, record)
  end
  notify(controller, record, item.keys, cause_of(item, 'went'), event_id(item), echo)
  record.keys, record.digest = nil, nil
end

-- A batch of watch events with its checkpoint, or a page of a list.
as_leader('deliver', function(controller, stream)
  for i, item in ipairs(request.items) do
    local record = load_record(request.stream, request.kind, item.name)
    local observe = item.gone and observe_removal or observe_version
    observe(controller, item, record, ARGV[FIRST_BODY + i - 1])
    save_record(request.stream, request.kind, item.name, record)
  end
  redis.call('HSET', stream, 'heard', now, 'contact', now)
  if request.checkpoint then
    redis.call('HSET', stream, 'checkpoint', request.checkpoint)
  end
  wake(controller)
end)

local function prune(controller, name)
  local record = load_record(request.stream, request.kind, name)
  if record.listed == request.list then
    return
  end
  if not record.version or predates(record.stamp, request.list) or not newer(record.version, request.version) then
    forget(request.stream, name, record)
  end
  notify(controller, record, nil, cause_of({ name = name }, 'went'), name .. '@unlisted')
  record.keys, record.digest = nil, nil
  save_record(request.stream, request.kind, name, record)
end

local function mark_synced(controller)
  local streams, fingerprint, stale_before =
    unpack(redis.call('HMGET', key('controller', controller), 'streams', 'fingerprint', 'stale_before'))
  for stream, kind in pairs(decoded(streams)) do
    local synced, resynced = unpack(redis.call('HMGET', key('stream', stream), 'synced', 'resynced'))
    local is_fresh = synced and (tonumber(resynced) or 0) >= (tonumber(stale_before) or 0)
    if not (string.find(kind, '@named$') or is_fresh) then
      return
    end
  end
  redis.call('HSET', key('controller', controller), 'synced', fingerprint)
end

-- Removes a page of what a complete list did not hold. The checkpoint moves first, so that a late
-- write-through cannot bring back an object behind the cursor.
as_leader('finish_list', function(controller, stream)
  redis.call('HSET', stream, 'checkpoint', request.version, 'heard', now)
  local from = request.after and '(' .. request.after or '-'
  local page = redis.call('ZRANGEBYLEX', key('members', request.stream), from, '+', 'LIMIT', 0, PRUNE_PAGE)
  for _, name in ipairs(page) do
    prune(controller, name)
  end
  if not page[PRUNE_PAGE] then
    redis.call('HDEL', stream, 'listing')
    redis.call('HSET', stream, 'synced', 1, 'resynced', request.resyncs)
    mark_synced(controller)
    notify(controller, {}, request.keys, cause_of({ name = '' }, 'is watched'), request.stream .. '@listed')
  end
  wake(controller)
  return { after = page[PRUNE_PAGE] }
end)

-- A pause that was set or lifted after the watcher's look at the cluster is newer than that look.
as_leader('pause_edits', function(controller)
  return { edits = redis.call('HGET', key('controller', controller), 'pause_edits') or '' }
end)

as_leader('mirror_pause', function(controller)
  if (redis.call('HGET', key('controller', controller), 'pause_edits') or '') == request.edits then
    set_paused(controller, request.paused)
    set_paused_objects(controller, request.objects)
  end
end)

-- The next operation finds no epoch, and opens one.
as_leader('start_over', function()
  redis.call('HDEL', ROOT .. 'meta', 'epoch')
end)
