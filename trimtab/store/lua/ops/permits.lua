-- What the watcher that holds a Lease in the cluster tells the workers of a controller and its parts.
--
-- A permit's hash holds: ends, tenure (which changes when the Lease changes hands), began (when it
-- last did) and standing (for people). Each controller names its own in `permit`.

local call = require('call')
local controllers = require('controllers')
local fencing = require('fencing')
local workqueue = require('workqueue')

local ops = {}

local function covered_by(root)
  local covered = {}
  for _, controller in ipairs(controllers.all()) do
    if controllers.get(controller).permit == root then
      table.insert(covered, controller)
    end
  end
  return covered
end

function ops.clock()
  return { now = call.now }
end

function ops.standing(request)
  return { standing = redis.call('HGET', call.key('permit', request.controller), 'standing') or nil }
end

function ops.grant(request)
  local permit = call.key('permit', request.controller)
  local tenure = redis.call('HGET', permit, 'tenure')
  redis.call('HSET', permit, 'ends', request.ends, 'tenure', request.tenure, 'standing', request.standing)
  local changed_hands = tenure and tenure ~= request.tenure
  if changed_hands then
    redis.call('HSET', permit, 'began', call.now)
  end
  for _, controller in ipairs(covered_by(request.controller)) do
    if changed_hands then
      -- A watch may lag behind the last holder's writes, and a child that is missed would be made twice.
      controllers.distrust_cache(controller)
      controllers.ask_resync(controller)
    else
      workqueue.wake(controller)
    end
  end
end

function ops.withdraw(request)
  redis.call('HSET', call.key('permit', request.controller), 'ends', 0, 'tenure', '', 'standing', request.standing)
  local running = 0
  for _, controller in ipairs(covered_by(request.controller)) do
    running = running + workqueue.running_count(controller)
  end
  return { running = running }
end

function ops.note_standing(request)
  redis.call('HSET', call.key('permit', request.controller), 'standing', request.standing)
  redis.call('HSETNX', call.key('permit', request.controller), 'tenure', '')
end

return fencing.for_the_leader(ops)
