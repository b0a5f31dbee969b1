-- One call of a script. ARGV holds the fleet's settings, an operation's name, its request, and
-- then any sealed bodies.

local call = {
  ROOT = 'trimtab:',
  fleet = cjson.decode(ARGV[1]),
  operation = ARGV[2],
  request = cjson.decode(ARGV[3]),
  -- Returned beside the operation's result.
  wakeups = {},
  bodies = {},
}

local clock = redis.call('TIME')
call.microseconds = clock[1] * 1000000 + clock[2]
call.now = math.floor(call.microseconds / 1000)

local bodies_taken = 0

function call.next_body()
  bodies_taken = bodies_taken + 1
  return ARGV[3 + bodies_taken]
end

-- Nearly every key belongs to an epoch, so that starting over is one write.
function call.key(name, of)
  return call.ROOT .. 'epoch:' .. call.epoch .. ':' .. name .. (of and ':' .. of or '')
end

-- A script blocks all of Redis. So work that grows with the input is counted, in units of about
-- ten microseconds, and what is left when the budget is spent waits for another call.
local budget = 1000

function call.spend(units)
  budget = budget - units
end

function call.is_spent()
  return budget <= 0
end

-- For work that has no later call, and whose omission is safe but slow.
function call.is_overspent()
  return budget <= -1500
end

-- resourceVersions stay strings: a Lua number would round them.
function call.newer(version, than)
  if #version ~= #than then
    return #version > #than
  end
  return version > than
end

function call.decoded(text)
  if not text then
    return {}
  end
  local ok, value = pcall(cjson.decode, text)
  return ok and type(value) == 'table' and value or {}
end

return call
