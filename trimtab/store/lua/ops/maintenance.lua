-- What beat and people ask for.

local call = require('call')
local controllers = require('controllers')
local pauses = require('pauses')

local ops = {}

-- Takes the lead from a watcher that renews its leader lock while one of its streams says nothing.
function ops.depose_stalled(request)
  local stalled = {}
  for _, controller in ipairs(controllers.all()) do
    for stream, kind in pairs(controllers.streams(controller)) do
      local heard = tonumber(redis.call('HGET', call.key('stream', stream), 'heard'))
      if heard and call.now - heard > request.silence and redis.call('DEL', call.key('leader', controller)) == 1 then
        table.insert(stalled, controller .. ' ' .. kind)
      end
    end
  end
  return { stalled = stalled }
end

local function edit_pauses(controller, set, value)
  if controllers.exists(controller) then
    redis.call('HINCRBY', call.key('controller', controller), 'pause_edits', 1)
    set(controller, value)
  end
end

function ops.pause(request)
  edit_pauses(request.controller, pauses.set_controller, request.paused)
end

function ops.pause_objects(request)
  edit_pauses(request.controller, pauses.set_objects, request.objects)
end

function ops.note_stuck(request)
  redis.call('HSET', call.key('controller', request.controller), 'stuck', call.next_body(), 'stuck_count', request.count)
end

function ops.resync(request)
  if controllers.exists(request.controller) then
    controllers.ask_resync(request.controller)
  end
end

return ops
