-- The files in this folder are joined into one script: base first, dispatch last.
-- ARGV holds the fleet's settings, an operation's name, its request, then any sealed bodies.

local fleet = cjson.decode(ARGV[1])
local request = cjson.decode(ARGV[3])
local FIRST_BODY = 4

local ROOT = 'trimtab:'
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local ops = {}
local epoch, opens_at

-- Returned beside the operation's result.
local wakeups, bodies = {}, {}

-- Nearly every key belongs to an epoch, so that starting over is one write.
local function key(...)
  return ROOT .. 'epoch:' .. epoch .. ':' .. table.concat({ ... }, ':')
end

-- resourceVersions stay strings: a Lua number would round them.
local function newer(version, than)
  if #version ~= #than then
    return #version > #than
  end
  return version > than
end

local function decoded(text)
  local ok, value = pcall(cjson.decode, text or '')
  return ok and type(value) == 'table' and value or {}
end

local function is_synced(controller, fingerprint)
  return redis.call('HGET', key('controller', controller), 'synced') == fingerprint
end
