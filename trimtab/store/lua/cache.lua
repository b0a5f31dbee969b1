-- What workers do with the cache: read it, and write their own API responses through to it.

local READ_PAGE = 500
local READ_BYTES = 4 * 1024 * 1024
local PRELOAD_CHILDREN = 64

local bytes_read = 0

local function add_body(stream, kind, name, names)
  local body, stored = unpack(redis.call('HMGET', key('object', kind, name), 'body', 'stream:' .. stream))
  local record = decoded(stored)
  if record.version and not record.gone then
    table.insert(names, name)
    table.insert(bodies, body or '')
    bytes_read = bytes_read + #bodies[#bodies]
    return record
  end
end

-- Returns the names that start with a prefix in a stream's members or index, and where to go on
-- from if there may be more.
local function add_page(stream, kind, by, prefix, after, most)
  local from, to = after and '(' .. after or '[' .. prefix, '(' .. prefix .. '\255'
  local page, names = redis.call('ZRANGEBYLEX', key(by, stream), from, to, 'LIMIT', 0, most), {}
  for _, entry in ipairs(page) do
    add_body(stream, kind, string.match(entry, '^.*%z(.*)$') or entry, names)
    if bytes_read > READ_BYTES then
      return names, entry
    end
  end
  return names, page[most]
end

function ops.read()
  if not is_synced(request.controller, request.fingerprint) then
    return { unsynced = true }
  end
  local names, after = {}, nil
  if request.by == 'name' then
    add_body(request.stream, request.kind, request.query, names)
  else
    names, after = add_page(request.stream, request.kind, request.by, request.query, request.after, READ_PAGE)
  end
  return { names = names, after = after }
end

-- The reads that a pass is about to make: its object, and its children unless they are many.
local function preload(name, wanted)
  local namespace = string.match(name, '^[^/]*')
  local reads, uid = {}, nil
  local function each_stream(streams, read)
    for _, stream in ipairs(streams) do
      if stream[3] == '' or namespace == '' or stream[3] == namespace then
        read(stream[1], stream[2])
      end
    end
  end

  each_stream(wanted.primary, function(stream, kind)
    local names = {}
    uid = (add_body(stream, kind, name, names) or {}).uid or uid
    table.insert(reads, { stream = stream, query = name, names = names })
  end)
  each_stream(uid and wanted.owned or {}, function(stream, kind)
    local prefix = '@owner\0' .. uid .. '\0' .. (namespace == '' and '' or namespace .. '/')
    local names, more = add_page(stream, kind, 'index', prefix, nil, PRELOAD_CHILDREN)
    if not more then
      return table.insert(reads, { stream = stream, query = prefix, names = names })
    end
    for _ = 1, #names do
      table.remove(bodies)
    end
  end)
  return reads
end

local function write_tombstone(kind, item, checkpoint, by)
  local record = load_record(item.stream, kind, item.name)
  -- No record, and the stream is past this version: it has already seen the object go.
  if not record.version and not newer(item.version, checkpoint) then
    return
  end
  local same_object = record.uid == item.uid and item.gone == 'deleted'
  if record.version and newer(record.version, item.version) and not same_object then
    return
  end
  set_entries(item.stream, item.name, record, nil)
  record.version, record.uid, record.stamp = item.version, item.uid, current_stamp()
  record.gone, record.deleted_by = item.gone, by
  save_record(item.stream, kind, item.name, record)
end

local function write_version(kind, item, checkpoint, by, body)
  local record = newer(item.version, checkpoint) and load_record(item.stream, kind, item.name)
  if not record or supersedes(record, item) then
    return
  end
  place(item.stream, kind, item, record, body)
  if by then
    record.own = record.own or {}
    record.own[item.version] = by
  end
  save_record(item.stream, kind, item.name, record)
end

-- Returns false if there is no cache of this worker's version to write to.
local function write_through(controller, name)
  if #request.changes > 0 and not is_synced(controller, request.fingerprint) then
    return false
  end
  for i, change in ipairs(request.changes) do
    for _, item in ipairs(change.items) do
      local checkpoint = redis.call('HGET', key('stream', item.stream), 'checkpoint') or '0'
      local write = item.gone and write_tombstone or write_version
      write(change.kind, item, checkpoint, change.ours and name or nil, ARGV[FIRST_BODY + i - 1])
      if change.ours then
        -- The watcher may have been quicker, and taken this write for someone else's.
        redis.call('HDEL', key('changes', controller, name), event_id(item))
      end
    end
  end
  return true
end
