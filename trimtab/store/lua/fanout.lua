-- From the keys that an event names to the keys that are enqueued.
--
-- Some keys stand for many. `@index:NAME/VALUE` stands for the objects with that value if they are
-- primary ones, and otherwise for the keys that they were last mapped to. `@all/PREFIX` stands for
-- the primary objects whose keys start so. Each waits in a queue of expansions, where events that
-- name it again join it, and is worked off a page at a time.

local buffer = require('buffer')
local call = require('call')
local records = require('records')
local workqueue = require('workqueue')

local fanout = {}

local PAGE = 200

local names, reasons, has_added = {}, {}, false

local function expansions(controller)
  return buffer.rows(call.key('expansions', controller))
end

local function joined(why, other)
  return {
    cause = other.event and other.cause or why.cause,
    event = why.event and other.event and why.event ~= other.event and 'several' or why.event or other.event,
    low = why.low and other.low,
    except = why.except == other.except and why.except or nil,
  }
end

-- `since` is when the event arrived. A row outlasts its expansion until the queue is empty, so that
-- objects which name each other in a circle are expanded once for each event.
local function add_expansion(controller, key, why, since)
  local known = expansions(controller):get(key)
  local is_news = not since or call.newer(since, known.since or '')
  if not (is_news or known.why) then
    return
  end
  local row = expansions(controller):edit(key)
  if row.why then
    row.why, row.again = joined(row.why, why), row.again or (is_news and row.range ~= nil) or nil
  else
    row.why = why
    buffer.zadd(call.key('expanding', controller), key, call.now)
  end
  row.since = is_news and (since or string.format('%d', call.microseconds)) or row.since
  has_added = true
end

-- `why` has cause, event and low, as for `workqueue.enqueue`, and `except`: a key to leave out.
function fanout.add(controller, keys, why, since)
  call.spend(#(keys or {}))
  for _, key in ipairs(keys or {}) do
    if string.find(key, '^@index:') or string.find(key, '^@all/') then
      add_expansion(controller, key, why, since)
    elseif key ~= why.except then
      names[#names + 1], reasons[#names + 1] = key, why
    end
  end
end

local function ranges_of(key)
  local ranges, source, value = {}, string.match(key, '^([^/]*)/(.*)$')
  local where = call.request.indexed[source] or { streams = {} }
  for _, each in ipairs(where.streams) do
    local stream, kind = unpack(each)
    if not where.name then
      table.insert(ranges, { 'members', stream, kind, value })
    else
      table.insert(ranges, { 'index', stream, kind, where.name .. '\0' .. value .. '\0' })
      table.insert(ranges, { 'index', stream, kind, records.WIDE })
    end
  end
  return ranges, where
end

local function expand_page(controller, row, where, by, stream, kind, prefix)
  if prefix == records.WIDE and not records.summary(kind).has_wide then
    return
  end
  local page = records.page(by, stream, prefix, row.after, PAGE)
  local found = records.names_in(page)
  call.spend(1)
  if where.primary then
    fanout.add(controller, found, row.why, row.since)
    return page[PAGE]
  end
  records.prefetch(kind, found)
  for i, name in ipairs(found) do
    fanout.add(controller, records.get(stream, kind, name).keys, row.why, row.since)
    if call.is_spent() then
      return page[i]
    end
  end
  return page[PAGE]
end

local function expand(controller, key)
  local row, ranges, where = expansions(controller):edit(key), ranges_of(key)
  row.range = row.range or 1
  while row.why and ranges[row.range] do
    if call.is_spent() then
      return
    end
    row.after = expand_page(controller, row, where, unpack(ranges[row.range]))
    row.range = row.after and row.range or row.range + 1
  end
  if row.why and row.again then
    buffer.zadd(call.key('expanding', controller), key, call.now)
  else
    row.why = nil
    buffer.zrem(call.key('expanding', controller), key)
  end
  row.range, row.again = nil, nil
end

-- Returns whether any are left.
local function expand_some(controller)
  while true do
    local waiting = buffer.run('ZRANGE', call.key('expanding', controller), 0, PAGE - 1)
    if #waiting == 0 then
      buffer.run('UNLINK', call.key('expansions', controller))
      return false
    end
    expansions(controller):prefetch(waiting)
    for _, key in ipairs(waiting) do
      if call.is_spent() then
        return true
      end
      call.spend(1)
      expand(controller, key)
    end
  end
end

-- Ends an operation. Returns whether expansions are left, for the operation `expand` to go on with.
function fanout.finish(controller, with_earlier)
  local is_unfinished = (has_added or with_earlier) and expand_some(controller)
  workqueue.rows(controller):prefetch(names)
  for i, name in ipairs(names) do
    workqueue.enqueue(controller, name, reasons[i])
  end
  workqueue.wake_if_readied(controller)
  return is_unfinished or nil
end

return fanout
