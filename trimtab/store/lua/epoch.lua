-- Before any operation: is this our Redis, and has it kept all that we wrote?
--
-- A flush removes the meta hash. A restart, a restore and a failover each change the replication
-- id. Either way a new epoch opens, in which no key is claimed until old claims must have lapsed.
--
-- Versions with different layouts cannot share it. It stays with one for as long as that version has
-- a watcher; then a watcher of the other opens a new epoch. Every layout must keep this rule.
--
-- An epoch has one seal key. A process with another is sent to read the Secret, and opens a new
-- epoch only if it finds its own key there.
--
-- A guest is a person's command. It opens no epoch, and may not know whose Redis this should be.

local buffer = require('buffer')
local call = require('call')

local epoch = { META = call.ROOT .. 'meta' }

local fleet = call.fleet
local is_watcher = call.operation == 'lead' or call.operation == 'keep_leading'

local function open(replication_id)
  call.epoch = string.sub(redis.sha1hex(string.format('%s%d', replication_id, call.microseconds)), 1, 8)
  epoch.opens_at = call.now + fleet.lease
  redis.call('HSET', epoch.META, 'owner', fleet.owner, 'layout', fleet.layout, 'seal', fleet.seal,
    'replication_id', replication_id, 'epoch', call.epoch, 'opens_at', epoch.opens_at)
end

-- Returns what to answer, if the operation is not to run.
local function enter()
  local replication_id = string.match(redis.call('INFO', 'replication'), 'master_replid:(%x+)')
  local owner, layout, replicated_as, name, opens_at, watched_until, seal = unpack(redis.call('HMGET',
    epoch.META, 'owner', 'layout', 'replication_id', 'epoch', 'opens_at', 'watched_until', 'seal'))
  layout, call.epoch, epoch.opens_at = tonumber(layout), name, tonumber(opens_at)
  local is_intact = name and epoch.opens_at and replicated_as == replication_id and layout == fleet.layout

  if owner and owner ~= fleet.owner and not (fleet.guest and fleet.owner == '') then
    return { foreign_owner = owner }
  elseif layout and layout ~= fleet.layout and not (is_watcher and call.now >= (tonumber(watched_until) or 0)) then
    return { other_layout = layout }
  elseif fleet.guest then
    return not is_intact and {}
  elseif is_intact and seal ~= fleet.seal and not fleet.seal_is_confirmed then
    return { other_seal = true }
  end
  -- A full Redis lets a script write if it began with a removal. Without that, nothing could make
  -- room. memory.lua keeps us from growing instead.
  redis.call('HDEL', epoch.META, '')
  if not is_intact or seal ~= fleet.seal then
    open(replication_id)
  end
  if is_watcher then
    redis.call('HSET', epoch.META, 'watched_until', call.now + fleet.lease)
  end
end

function epoch.run(operations)
  local result = enter() or operations[call.operation](call.request) or {}
  buffer.flush()
  local reply = { cjson.encode(result), cjson.encode(call.wakeups) }
  for i, body in ipairs(call.bodies) do
    reply[i + 2] = body
  end
  return reply
end

return epoch
