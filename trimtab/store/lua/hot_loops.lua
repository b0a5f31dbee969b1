-- Slows a key whose passes keep rewriting one field. trimtab/engine/hot_loops.py finds those.
--
-- A key's row keeps the worker's `loop` until the next claim. This file reads its `object` (the one
-- that is rewritten), `primary`, `is_hot` and `pause`, and sets `events`: 'own' if only that object
-- has had events since, or else 'other'.

local buffer = require('buffer')
local call = require('call')

local hot_loops = {}

local function is_about(cause, object)
  return string.sub(cause, 1, #object + 1) == object .. ' '
end

-- Returns whether the event has to wait for the pause. An edit of the primary object does not.
function hot_loops.note_event(loop, event, cause)
  local is_own = is_about(cause, loop.object)
  loop.events = is_own and loop.events ~= 'other' and 'own' or 'other'
  return loop.pause and event ~= 'asked' and (is_own or not is_about(cause, loop.primary))
end

-- As a claim ends. Returns the milliseconds for which the key is to be held, if any.
function hot_loops.keep(controller, name, state, loop, changes)
  local was_hot, is_hot = state.loop and state.loop.is_hot, loop and loop.is_hot
  if is_hot and not was_hot then
    buffer.zadd(call.key('looping', controller), name, call.now)
  elseif was_hot and not is_hot then
    buffer.zrem(call.key('looping', controller), name)
  end
  state.loop = loop
  local pause = loop and loop.pause
  for event, cause in pairs(loop and changes or {}) do
    pause = hot_loops.note_event(loop, event, cause) and pause
  end
  return pause
end

return hot_loops
