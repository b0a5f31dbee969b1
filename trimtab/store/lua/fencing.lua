-- Only the watcher that holds a controller's leader lock may write for it.

local call = require('call')

local fencing = {}

-- Makes every operation in the table check the lock first.
function fencing.for_the_leader(operations)
  local fenced = {}
  for name, operation in pairs(operations) do
    fenced[name] = function(request)
      if redis.call('GET', call.key('leader', request.controller)) ~= request.token then
        return { lost = true }
      end
      return operation(request)
    end
  end
  return fenced
end

return fencing
