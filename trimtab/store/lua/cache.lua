-- What workers do with the cache: read it, and write their own API responses through to it.

local READ_PAGE = 500

local function add_body(stream, kind, name, names)
  local body, stored = unpack(redis.call('HMGET', key('object', kind, name), 'body', 'stream:' .. stream))
  local record = decoded(stored)
  if record.version and not record.gone then
    table.insert(names, name)
    table.insert(bodies, body or '')
  end
end

-- Reads one name, or a page of the members or index entries that start with a prefix.
function ops.read()
  if not is_synced(request.controller, request.fingerprint) then
    return { unsynced = true }
  end
  local stream, kind, names = request.stream, request.kind, {}
  if request.name then
    add_body(stream, kind, request.name, names)
    return { names = names }
  end
  local from = request.after and '(' .. request.after or '[' .. request.prefix
  local page =
    redis.call('ZRANGEBYLEX', key(request.from, stream), from, '(' .. request.prefix .. '\255', 'LIMIT', 0, READ_PAGE)
  for _, entry in ipairs(page) do
    add_body(stream, kind, string.match(entry, '[^%z]*$'), names)
  end
  return { names = names, after = page[READ_PAGE] }
end

local function write_tombstone(item, record, checkpoint)
  -- No record, and the stream is past this version: it has already seen the object go.
  if not record.version and not newer(item.version, checkpoint) then
    return false
  end
  local same_object = record.uid == item.uid and item.gone == 'deleted'
  if record.version and newer(record.version, item.version) and not same_object then
    return false
  end
  set_entries(item.stream, item.name, record, nil)
  record.version, record.uid, record.stamp = item.version, item.uid, current_stamp()
  record.gone, record.deleted_by = item.gone, request.by
  return true
end

local function write_version(item, record, checkpoint)
  if not newer(item.version, checkpoint) or supersedes(record, item) then
    return false
  end
  place(item.stream, request.kind, item, record, ARGV[FIRST_BODY])
  if request.by then
    record.own = record.own or {}
    record.own[item.version] = request.by
  end
  return true
end

function ops.write_through()
  local controller = request.controller
  if not is_synced(controller, request.fingerprint) then
    return { unsynced = true }
  end
  for _, item in ipairs(request.items) do
    local checkpoint = redis.call('HGET', key('stream', item.stream), 'checkpoint') or '0'
    local record = load_record(item.stream, request.kind, item.name)
    if (item.gone and write_tombstone or write_version)(item, record, checkpoint) then
      save_record(item.stream, request.kind, item.name, record)
    end
    if request.by then
      -- The watcher may have been quicker, and taken this write for someone else's.
      redis.call('SREM', key('changes', controller, request.by), event_id(item))
    end
  end
  return {}
end
