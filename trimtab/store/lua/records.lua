-- How one object is stored. Its hash holds one sealed body, and a record for each stream.
--
-- A record has two halves. What readers see: version, uid, entries (its index entries), and gone
-- ('deleted' or 'left', for a tombstone). What the watcher last delivered: keys and digest, which
-- only the watcher changes. `own` maps the versions that workers wrote to the keys that wrote them.
--
-- Bodies and records carry a stamp: the number of lists begun when they were written. Whatever was
-- written before a list began is overruled by it, which is how a resync repairs a wrong cache.

local lists_begun

local function current_stamp()
  lists_begun = lists_begun or tonumber(redis.call('GET', key('lists'))) or 0
  return lists_begun
end

local function predates(stamp, list)
  stamp = tonumber(stamp)
  return list and (not stamp or stamp < list or stamp > current_stamp())
end

local function load_record(stream, kind, name)
  return decoded(redis.call('HGET', key('object', kind, name), 'stream:' .. stream))
end

local function set_entries(stream, name, record, entries)
  local index = key('index', stream)
  for _, entry in ipairs(record.entries or {}) do
    redis.call('ZREM', index, entry .. '\0' .. name)
  end
  for _, entry in ipairs(entries or {}) do
    redis.call('ZADD', index, 0, entry .. '\0' .. name)
  end
  record.entries = entries
end

local function place(stream, kind, item, record, body, list)
  set_entries(stream, item.name, record, item.entries)
  record.version, record.uid, record.stamp = item.version, item.uid, current_stamp()
  record.gone, record.deleted_by = nil, nil

  local object = key('object', kind, item.name)
  local version, stamp = unpack(redis.call('HMGET', object, 'version', 'stamp'))
  if not version or newer(item.version, version) or predates(stamp, list) then
    redis.call('HSET', object, 'version', item.version, 'stamp', current_stamp(), 'body', body)
  end
end

local function forget(stream, name, record)
  set_entries(stream, name, record, nil)
  record.version, record.uid, record.stamp = nil, nil, nil
  record.gone, record.deleted_by, record.own = nil, nil, nil
end

local function save_record(stream, kind, name, record)
  local object = key('object', kind, name)
  if record.version or record.digest then
    redis.call('HSET', object, 'stream:' .. stream, cjson.encode(record))
    redis.call('ZADD', key('members', stream), 0, name)
    return
  end
  redis.call('HDEL', object, 'stream:' .. stream)
  redis.call('ZREM', key('members', stream), name)
  for _, field in ipairs(redis.call('HKEYS', object)) do
    if string.sub(field, 1, 7) == 'stream:' then
      return
    end
  end
  redis.call('DEL', object)
end

-- Whether the record already knows better than this version of the object.
local function supersedes(record, item)
  if not record.version then
    return false
  end
  return not newer(item.version, record.version) or (record.gone == 'deleted' and record.uid == item.uid)
end

local function event_id(item)
  return item.uid .. '@' .. (item.gone == 'deleted' and 'deleted' or item.version)
end
