-- Collects the bodies that a reply carries, and fetches them with one command for each kind.

local buffer = require('buffer')
local call = require('call')
local records = require('records')

local reads = {}

local MOST_BYTES = 4 * 1024 * 1024

local wanted, bytes = {}, 0

buffer.at_the_end(function()
  for kind, each in pairs(wanted) do
    for i, body in ipairs(buffer.run('HMGET', call.key('bodies', kind), unpack(each.names))) do
      call.bodies[each.places[i]] = body or ''
    end
  end
end)

function reads.add_body(kind, name)
  wanted[kind] = wanted[kind] or { names = {}, places = {} }
  table.insert(call.bodies, '')
  table.insert(wanted[kind].names, name)
  table.insert(wanted[kind].places, #call.bodies)
  bytes = bytes + ((records.cached_row(kind, name) or {}).size or 0)
  call.spend(0.3)
end

function reads.is_reply_full()
  return bytes > MOST_BYTES or call.is_spent()
end

-- Adds the bodies of those that the stream shows, and returns their names. If the reply fills up
-- first, it also returns how many of `names` it got through, which is at least one.
function reads.add_visible(stream, kind, names)
  local found = {}
  for i, name in ipairs(names) do
    if i > 1 and reads.is_reply_full() then
      return found, i - 1
    elseif records.is_visible(records.get(stream, kind, name)) then
      table.insert(found, name)
      reads.add_body(kind, name)
    end
  end
  return found
end

return reads
