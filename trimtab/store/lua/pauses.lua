-- The copy of a controller's pauses that claims look at.

local call = require('call')
local controllers = require('controllers')
local workqueue = require('workqueue')

local pauses = {}

-- `uids` is by key. An object that is no longer paused is reconciled.
function pauses.set_objects(controller, uids)
  local key = call.key('paused', controller)
  controllers.set(controller, 'paused_objects', next(uids) and '1' or nil)
  local before = redis.call('HGETALL', key)
  for at = 1, #before, 2 do
    if uids[before[at]] == before[at + 1] then
      uids[before[at]] = nil
    else
      redis.call('HDEL', key, before[at])
      workqueue.enqueue(controller, before[at], { cause = 'a resume', event = 'resumed' })
    end
  end
  for name, uid in pairs(uids) do
    redis.call('HSET', key, name, uid)
  end
  workqueue.wake_if_readied(controller)
end

function pauses.set_controller(controller, paused)
  local was_paused = controllers.get(controller).paused
  controllers.set(controller, 'paused', paused and '1' or nil)
  if was_paused and not paused then
    workqueue.wake(controller)
  end
end

return pauses
