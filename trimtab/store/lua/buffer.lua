-- Holds back writes until the script ends, so that a batch costs a command for each Redis key and
-- not for each item. A key that is written through here must also be read through here.

local call = require('call')

local buffer = {}

-- `unpack` fails at about 8,000 values.
local MOST_ARGUMENTS = 2000

local function in_parts(command, key, arguments)
  for first = 1, #arguments, MOST_ARGUMENTS do
    redis.call(command, key, unpack(arguments, first, math.min(first + MOST_ARGUMENTS - 1, #arguments)))
  end
end

-- By key: how to write it, and its changes by field or member. `false` removes one.
local pending = {}

local function changes_to(key, write)
  pending[key] = pending[key] or { write = write, changes = {} }
  return pending[key].changes
end

local function write_fields(key, changes)
  local set, removed = {}, {}
  for field, value in pairs(changes) do
    if type(value) == 'table' then
      value = next(value) ~= nil and cjson.encode(value)
    end
    if value then
      set[#set + 1], set[#set + 2] = field, value
    else
      removed[#removed + 1] = field
    end
  end
  in_parts('HDEL', key, removed)
  in_parts('HSET', key, set)
end

local function write_members(key, changes)
  local added, removed = {}, {}
  for member, score in pairs(changes) do
    if score then
      added[#added + 1], added[#added + 2] = score, member
    else
      removed[#removed + 1] = member
    end
  end
  in_parts('ZREM', key, removed)
  in_parts('ZADD', key, added)
end

local function write_sums(key, changes)
  for field, amount in pairs(changes) do
    if amount ~= 0 and redis.call('HINCRBY', key, field, string.format('%d', amount)) == 0 then
      redis.call('HDEL', key, field)
    end
  end
end

-- A table is stored as JSON, as it is when the buffer is flushed. An empty one removes the field.
function buffer.hset(key, field, value)
  changes_to(key, write_fields)[field] = value or false
end

function buffer.zadd(key, member, score)
  changes_to(key, write_members)[member] = score
end

function buffer.zrem(key, member)
  changes_to(key, write_members)[member] = false
end

-- A sum that reaches zero is removed.
function buffer.add(key, field, amount)
  local sums = changes_to(key, write_sums)
  sums[field] = (sums[field] or 0) + amount
end

local function flush(key)
  local held = pending[key]
  if held then
    pending[key] = nil
    held.write(key, held.changes)
  end
end

-- Runs a command at once, after the writes that are held for its key.
function buffer.run(command, key, ...)
  flush(key)
  return redis.call(command, key, ...)
end

local last_steps = {}

function buffer.at_the_end(step)
  table.insert(last_steps, step)
end

function buffer.flush()
  for _, step in ipairs(last_steps) do
    step()
  end
  for key, held in pairs(pending) do
    held.write(key, held.changes)
  end
end

-- A hash whose values are JSON objects, each fetched and decoded at most once.
local Rows = {}
Rows.__index = Rows
local opened, prefetched = {}, 0

local ROWS_AT_ONCE, MOST_PREFETCHED_BYTES = 100, 1000000

function buffer.rows(key)
  opened[key] = opened[key] or setmetatable({ key = key, texts = {}, rows = {} }, Rows)
  return opened[key]
end

-- Saves `get` a command for each name. It stops once it has more than the script has time to decode.
function Rows:prefetch(names)
  local wanted = {}
  for _, name in ipairs(names) do
    if self.texts[name] == nil then
      wanted[#wanted + 1] = name
    end
  end
  for first = 1, #wanted, ROWS_AT_ONCE do
    if prefetched > MOST_PREFETCHED_BYTES then
      return
    end
    local last = math.min(first + ROWS_AT_ONCE - 1, #wanted)
    for i, text in ipairs(redis.call('HMGET', self.key, unpack(wanted, first, last))) do
      self.texts[wanted[first + i - 1]], prefetched = text, prefetched + #(text or '')
    end
  end
end

-- An empty table if there is no such row.
function Rows:get(name)
  if not self.rows[name] then
    if self.texts[name] == nil then
      self.texts[name] = redis.call('HGET', self.key, name)
    end
    self.rows[name] = call.decoded(self.texts[name])
    call.spend(1 + #(self.texts[name] or '') / 300)
  end
  return self.rows[name]
end

-- As `get`, for a row that the caller goes on to change.
function Rows:edit(name)
  local row = self:get(name)
  buffer.hset(self.key, name, row)
  return row
end

return buffer
