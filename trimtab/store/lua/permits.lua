-- What the watcher that holds a Lease in the cluster tells the workers of a controller and its parts.
--
-- A permit's hash holds: ends, tenure (which changes when the Lease changes hands), began (when it
-- last did) and standing (for people). Each controller names its own in `permit`.

local function covered_by(root)
  local covered = {}
  for _, controller in ipairs(redis.call('SMEMBERS', key('controllers'))) do
    if redis.call('HGET', key('controller', controller), 'permit') == root then
      table.insert(covered, controller)
    end
  end
  return covered
end

-- A watch may lag behind the last holder's writes, and a child that is missed would be made twice.
local function list_again(controller)
  local state = key('controller', controller)
  redis.call('HSET', state, 'stale_before', redis.call('HINCRBY', state, 'resyncs', 1))
  redis.call('HDEL', state, 'synced')
end

as_leader('clock', function()
  return { now = now }
end)

as_leader('standing', function(root)
  return { standing = redis.call('HGET', key('permit', root), 'standing') or nil }
end)

as_leader('grant', function(root)
  local permit = key('permit', root)
  local tenure = redis.call('HGET', permit, 'tenure')
  redis.call('HSET', permit, 'ends', request.ends, 'tenure', request.tenure, 'standing', request.standing)
  local changed_hands = tenure and tenure ~= request.tenure
  if changed_hands then
    redis.call('HSET', permit, 'began', now)
  end
  for _, controller in ipairs(covered_by(root)) do
    if changed_hands then
      list_again(controller)
    else
      wake(controller)
    end
  end
end)

as_leader('withdraw', function(root)
  redis.call('HSET', key('permit', root), 'ends', 0, 'tenure', '', 'standing', request.standing)
  local running = 0
  for _, controller in ipairs(covered_by(root)) do
    running = running + redis.call('SCARD', key('running', controller))
  end
  return { running = running }
end)

as_leader('note_standing', function(root)
  redis.call('HSET', key('permit', root), 'standing', request.standing)
  redis.call('HSETNX', key('permit', root), 'tenure', '')
end)
