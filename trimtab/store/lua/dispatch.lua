-- Before any operation: is this our Redis, and has it kept all that we wrote?
--
-- A flush removes the meta hash. A restart, a restore and a failover each change the replication
-- id. Either way a new epoch opens, in which no key is claimed until old claims must have lapsed.
--
-- Versions with different layouts cannot share it. It stays with one for as long as that version has
-- a watcher; then a watcher of the other opens a new epoch. Every layout must keep this rule.
--
-- A guest is a person's command. It opens no epoch, and may not know whose Redis this should be.

local META = ROOT .. 'meta'
local replication_id = string.match(redis.call('INFO', 'replication'), 'master_replid:(%x+)')
local meta = redis.call('HMGET', META, 'owner', 'layout', 'replication_id', 'epoch', 'opens_at', 'watched_until')
local owner, layout = meta[1], tonumber(meta[2])
epoch, opens_at = meta[4], tonumber(meta[5])
local is_watcher = ARGV[2] == 'lead' or ARGV[2] == 'keep_leading'

if owner and owner ~= fleet.owner and not (fleet.guest and fleet.owner == '') then
  return { cjson.encode({ foreign_owner = owner }), '[]' }
elseif layout and layout ~= fleet.layout and not (is_watcher and now >= (tonumber(meta[6]) or 0)) then
  return { cjson.encode({ other_layout = layout }), '[]' }
elseif not (epoch and opens_at) or meta[3] ~= replication_id or layout ~= fleet.layout then
  if fleet.guest then
    return { '{}', '[]' }
  end
  epoch = string.sub(redis.sha1hex(replication_id .. clock[1] .. clock[2]), 1, 8)
  opens_at = now + fleet.lease
  redis.call('HSET', META, 'owner', fleet.owner, 'layout', fleet.layout,
    'replication_id', replication_id, 'epoch', epoch, 'opens_at', opens_at)
end
if is_watcher then
  redis.call('HSET', META, 'watched_until', now + fleet.lease)
end

local reply = { cjson.encode(ops[ARGV[2]]()), cjson.encode(wakeups) }
for i, body in ipairs(bodies) do
  reply[i + 2] = body
end
return reply
