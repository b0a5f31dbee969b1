-- Each key's recent passes, newest first, and the sums behind the metrics. They outlast epochs.
--
-- An entry is a mark, a line of JSON, then whatever had to be sealed. The mark tells a pass that
-- wrote or failed from a quiet one, so that resyncs cannot push the telling ones out.

local buffer = require('buffer')
local call = require('call')
local memory = require('memory')

local history = { NOTABLE = '!', QUIET_KEPT = 5 }

local KEPT = { [history.NOTABLE] = 20, ['.'] = history.QUIET_KEPT }
local GONE_KEPT = 200
local KEPT_MS = 7 * 24 * 3600 * 1000

function history.key(controller, name)
  return call.ROOT .. 'history:' .. controller .. ':' .. name
end

function history.prolong(controller, name)
  redis.call('PEXPIRE', history.key(controller, name), KEPT_MS)
end

local function trim(key)
  local alike = {}
  for _, entry in ipairs(redis.call('LRANGE', key, 0, -1)) do
    local mark = string.sub(entry, 1, 1)
    alike[mark] = (alike[mark] or 0) + 1
    if alike[mark] > (KEPT[mark] or 0) then
      redis.call('LREM', key, -1, entry)
    end
  end
end

-- `entries` are oldest first.
function history.add(controller, name, entries)
  local key = history.key(controller, name)
  if memory.is_short() then
    if redis.call('LPUSHX', key, unpack(entries)) > 0 then
      redis.call('LTRIM', key, 0, #entries - 1)
    end
  elseif redis.call('LPUSH', key, unpack(entries)) > history.QUIET_KEPT then
    trim(key)
  end
  history.prolong(controller, name)
end

-- Only the latest objects to go keep their history, so that churn does not fill Redis.
function history.add_passes(controller, name, entries, is_gone)
  local gone = call.ROOT .. 'gone:' .. controller
  if not is_gone then
    buffer.zrem(gone, name)
    return history.add(controller, name, entries)
  end
  if #entries == 1 and redis.call('EXISTS', history.key(controller, name)) == 0 then
    return
  end
  history.add(controller, name, entries)
  buffer.run('ZADD', gone, call.now, name)
  redis.call('PEXPIRE', gone, KEPT_MS)
  if redis.call('ZCARD', gone) > GONE_KEPT then
    redis.call('DEL', history.key(controller, redis.call('ZPOPMIN', gone)[1]))
  end
end

function history.tally(series, amount)
  buffer.add(call.ROOT .. 'totals', series, amount)
end

function history.count_result(controller, result)
  buffer.add(call.ROOT .. 'results', controller .. ' ' .. result, 1)
end

return history
