-- How objects are stored. A kind has one hash of sealed bodies and one of rows, both by name. An
-- object's row holds its body's version and stamp, and a record for each stream.
--
-- A record has two halves. What readers see: version, uid, size, entries (its index entries), and
-- gone ('deleted' or 'left', for a tombstone). What the watcher last delivered: keys, digest,
-- amounts, listed and uncached, which only the watcher changes.
-- `own` maps the versions that workers wrote to the keys
-- that wrote them.
--
-- Rows and records carry a stamp: the number of lists begun when they were written. Whatever was
-- written before a list began is overruled by it, which is how a resync repairs a wrong cache.

local buffer = require('buffer')
local call = require('call')
local controllers = require('controllers')
local memory = require('memory')

local records = {}

-- The index entry of an object that has too many. It stands for every value of every index.
records.WIDE = '@wide\0'

-- The row with no name is about the whole kind: bytes (by stream), has_wide and is_logged.
local SUMMARY = ''
local LOG_LENGTH = 500

local function rows_of(kind)
  return buffer.rows(call.key('records', kind))
end

function records.prefetch(kind, names)
  rows_of(kind):prefetch({ SUMMARY, unpack(names) })
end

function records.summary(kind)
  return rows_of(kind):get(SUMMARY)
end

local lists_begun

local function current_stamp()
  lists_begun = lists_begun or tonumber(redis.call('GET', call.key('lists'))) or 0
  return lists_begun
end

function records.predates(stamp, list)
  stamp = tonumber(stamp)
  return list and (not stamp or stamp < list or stamp > current_stamp())
end

-- An empty table if the stream has none. Changes to it count once it is given to `save`.
function records.get(stream, kind, name)
  local streams = rows_of(kind):get(name).streams
  return streams and streams[stream] or {}
end

function records.is_visible(record)
  return record.version and not record.gone
end

local function is_same_list(these, those)
  for i, each in ipairs(these) do
    if those[i] ~= each then
      return false
    end
  end
  return #these == #those
end

local function set_entries(stream, kind, name, record, entries)
  local index, old, new = call.key('index', stream), record.entries or {}, entries or {}
  -- A list writes them all again, in case the index has lost some.
  if call.request.list or not is_same_list(old, new) then
    call.spend((#old + #new) / 3)
    for _, entry in ipairs(is_same_list(old, new) and {} or old) do
      buffer.zrem(index, entry .. '\0' .. name)
    end
    for _, entry in ipairs(new) do
      buffer.zadd(index, entry .. '\0' .. name, 0)
    end
  end
  if new[#new] == records.WIDE then
    rows_of(kind):edit(SUMMARY).has_wide = true
  end
  record.entries = new[1] and new or nil
end

local function set_size(stream, kind, record, size)
  if record.size ~= size then
    local summary = rows_of(kind):edit(SUMMARY)
    summary.bytes = summary.bytes or {}
    local bytes = (summary.bytes[stream] or 0) + (size or 0) - (record.size or 0)
    summary.bytes[stream], record.size = bytes > 0 and bytes or nil, size
  end
end

-- What the object adds to the stream's totals, by name.
function records.set_amounts(stream, record, amounts)
  for sign, each in pairs({ [-1] = record.amounts, [1] = amounts }) do
    for name, amount in pairs(each) do
      buffer.add(call.key('sums', stream), name, sign * amount)
      call.spend(0.5)
    end
  end
  record.amounts = amounts
end

-- Without room, the body is left out, and whoever reads the object asks the API server.
function records.place(stream, kind, item, record, body, list)
  if body ~= '' and memory.is_short() then
    local controller = call.request.controller
    controllers.set(controller, 'bodies_missing_before', controllers.get(controller).resyncs + 1)
    body = ''
  end
  set_entries(stream, kind, item.name, record, item.entries)
  set_size(stream, kind, record, #body)
  record.version, record.uid, record.stamp = item.version, item.uid, current_stamp()
  record.gone, record.deleted_by = nil, nil

  local row = rows_of(kind):edit(item.name)
  if not row.version or call.newer(item.version, row.version) or records.predates(row.stamp, list) then
    row.version, row.stamp, row.size = item.version, current_stamp(), #body
    buffer.hset(call.key('bodies', kind), item.name, body ~= '' and body)
  end
end

-- Empties the half that readers see.
function records.forget(stream, kind, name, record)
  set_entries(stream, kind, name, record, nil)
  set_size(stream, kind, record, nil)
  record.version, record.uid, record.stamp = nil, nil, nil
  record.gone, record.deleted_by, record.own = nil, nil, nil
end

function records.bury(stream, kind, item, record, by)
  set_entries(stream, kind, item.name, record, nil)
  record.version, record.uid, record.stamp = item.version, item.uid, current_stamp()
  record.gone, record.deleted_by = item.gone, by
end

local changed = {}

buffer.at_the_end(function()
  for kind, names in pairs(changed) do
    redis.call('XADD', call.key('log', kind), 'MAXLEN', LOG_LENGTH, '*', 'names', cjson.encode(names))
  end
end)

-- From now on, the names of the kind's changed objects are logged. Returns the place in the log.
function records.follow(kind)
  rows_of(kind):edit(SUMMARY).is_logged = true
  local latest = redis.call('XREVRANGE', call.key('log', kind), '+', '-', 'COUNT', 1)[1]
  return latest and latest[1] or redis.call('XADD', call.key('log', kind), '*', 'names', '[]')
end

local function has_reader(row)
  for _, record in pairs(row.streams or {}) do
    if record.version then
      return true
    end
  end
end

function records.save(stream, kind, name, record)
  local rows = rows_of(kind)
  local streams, is_kept = rows:get(name).streams or {}, record.version or record.digest
  if not (is_kept or streams[stream]) then
    return
  elseif not is_kept then
    buffer.zrem(call.key('members', stream), name)
  elseif not streams[stream] or call.request.list then
    buffer.zadd(call.key('members', stream), name, 0)
  end

  local row = rows:edit(name)
  streams[stream] = is_kept and record or nil
  row.streams = next(streams) and streams or nil
  if row.version and records.summary(kind).is_logged then
    changed[kind] = changed[kind] or {}
    table.insert(changed[kind], name)
  end
  if row.version and not has_reader(row) then
    row.version, row.stamp, row.size, row.noops = nil, nil, nil, nil
    buffer.hset(call.key('bodies', kind), name, nil)
  end
end

-- The object's own row, if it has a body.
function records.cached_row(kind, name, will_change)
  local rows = rows_of(kind)
  return rows:get(name).version and (will_change and rows:edit(name) or rows:get(name))
end

-- Whether the record already knows better than this version of the object.
function records.supersedes(record, item)
  if not record.version then
    return false
  end
  return not call.newer(item.version, record.version) or (record.gone == 'deleted' and record.uid == item.uid)
end

function records.event_id(item)
  return item.uid .. '@' .. (item.gone == 'deleted' and 'deleted' or item.version)
end

-- A page of the entries in a stream's members or index that start with a prefix.
function records.page(by, stream, prefix, after, most)
  local from, to = after and '(' .. after or '[' .. prefix, '(' .. prefix .. '\255'
  return buffer.run('ZRANGEBYLEX', call.key(by, stream), from, to, 'LIMIT', 0, most)
end

function records.names_in(page)
  local names = {}
  for i, entry in ipairs(page) do
    names[i] = string.match(entry, '^.*%z(.*)$') or entry
  end
  return names
end

return records
