-- Reads of the cache that no claim brought with it.

local call = require('call')
local controllers = require('controllers')
local reads = require('reads')
local records = require('records')

local ops = {}

local PAGE = 400
local WORTH_FOLLOWING = 64
local MOST_LOGGED_NAMES = 10000

local function is_match(request, name, record)
  if request.by == 'members' or not records.is_visible(record) then
    return records.is_visible(record)
  end
  for _, entry in ipairs(record.entries or {}) do
    if string.sub(entry .. '\0' .. name, 1, #request.query) == request.query then
      return true
    end
  end
end

-- The names that may concern the query and have changed, unless the log no longer tells.
local function changed_since(request)
  local epoch, since = string.match(request.since, '^(%x+):(%d+%-%d+)$')
  local is_followed = epoch == call.epoch and records.summary(request.kind).is_logged
  local log = is_followed and redis.call('XRANGE', call.key('log', request.kind), since, '+') or {}
  if not log[1] or log[1][1] ~= since then
    return
  end
  local names, seen, count, prefix = {}, {}, 0, records.names_in({ request.query })[1]
  for i = 2, #log do
    for _, name in ipairs(call.decoded(log[i][2][2])) do
      count = count + 1
      if not seen[name] and string.sub(name, 1, #prefix) == prefix then
        seen[name], names[#names + 1] = true, name
      end
    end
    if count > MOST_LOGGED_NAMES or #names > PAGE or i == #log then
      return names, log[i][1], i < #log
    end
  end
  return names, since
end

local function read_changes(request, changed, position, more)
  local matching, removed = {}, {}
  records.prefetch(request.kind, changed)
  for _, name in ipairs(changed) do
    if call.is_spent() then
      return { outdated = true }
    end
    local matches = is_match(request, name, records.get(request.stream, request.kind, name))
    table.insert(matches and matching or removed, name)
  end
  local names, stopped_at = reads.add_visible(request.stream, request.kind, matching)
  if stopped_at then
    return { outdated = true }
  end
  return { names = names, removed = removed, position = call.epoch .. ':' .. position, more = more or nil }
end

local function read_page(request)
  local page = request.by == 'name' and { request.query }
    or records.page(request.by, request.stream, request.query, request.after, PAGE)
  local listed = request.by == 'name' and page or records.names_in(page)
  records.prefetch(request.kind, listed)
  local names, stopped_at = reads.add_visible(request.stream, request.kind, listed)
  local is_large = not request.after and #page > WORTH_FOLLOWING
  return {
    names = names,
    after = page[stopped_at or PAGE],
    position = is_large and call.epoch .. ':' .. records.follow(request.kind) or nil,
  }
end

-- A large answer comes with a `position`. Given that as `since`, this tells only what has changed.
function ops.read(request)
  if not controllers.is_synced(request.controller, request.fingerprint) then
    return { unsynced = true }
  end
  local result
  if request.since then
    local changed, position, more = changed_since(request)
    result = changed and read_changes(request, changed, position, more) or { outdated = true }
  else
    result = read_page(request)
  end
  result.has_wide = records.summary(request.kind).has_wide
  return result
end

function ops.sums(request)
  if not controllers.is_synced(request.controller, request.fingerprint) then
    return { unsynced = true }
  end
  local cursor, fields = unpack(redis.call('HSCAN', call.key('sums', request.stream), request.cursor, 'COUNT', 2000))
  return { fields = fields, cursor = cursor ~= '0' and cursor or nil }
end

function ops.has_reached(request)
  local checkpoint = redis.call('HGET', call.key('stream', request.stream), 'checkpoint')
  return { reached = checkpoint and not call.newer(request.version, checkpoint) or nil }
end

-- The latest digests of writes that would change nothing are kept in the row of a cached object,
-- and go with it. For any other object they have a key that expires.
local function noops_of(request)
  local apart = call.key('noops', request.controller .. ':' .. request.kind .. ':' .. request.name)
  local row = records.cached_row(request.kind, request.name)
  return row and row.noops and row.noops[request.controller] or redis.call('GET', apart) or '', apart
end

function ops.is_noop(request)
  return { noop = string.find(noops_of(request), request.digest, 1, true) and true }
end

function ops.note_noop(request)
  local digests, apart = noops_of(request)
  digests = string.sub(request.digest .. ' ' .. digests, 1, request.most * (#request.digest + 1))
  local row = records.cached_row(request.kind, request.name, true)
  if row then
    row.noops = row.noops or {}
    row.noops[request.controller] = digests
    redis.call('DEL', apart)
  else
    redis.call('SET', apart, digests, 'PX', request.for_ms)
  end
end

return ops
