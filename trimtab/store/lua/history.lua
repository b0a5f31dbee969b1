-- Each key's recent passes, newest first. They outlast epochs.
--
-- An entry is a mark, a line of JSON, then whatever had to be sealed. The mark tells a pass that
-- wrote or failed from a quiet one, so that resyncs cannot push the telling ones out.

local NOTABLE, QUIET = '!', '.'
local KEPT = { [NOTABLE] = 20, [QUIET] = 5 }
local GONE_KEPT = 200
local HISTORY_MS = 7 * 24 * 3600 * 1000

local function history_of(controller, name)
  return ROOT .. 'history:' .. controller .. ':' .. name
end

local function remember(controller, name, entry)
  local history, mark = history_of(controller, name), string.sub(entry, 1, 1)
  if redis.call('LPUSH', history, entry) > KEPT[mark] then
    local alike = 0
    for _, each in ipairs(redis.call('LRANGE', history, 0, -1)) do
      if string.sub(each, 1, 1) == mark then
        alike = alike + 1
        if alike > KEPT[mark] then
          redis.call('LREM', history, -1, each)
        end
      end
    end
  end
  redis.call('PEXPIRE', history, HISTORY_MS)
end

-- Only the latest objects to go keep their history, so that churn does not fill Redis.
local function remember_pass(controller, name, entry, is_gone)
  local gone = ROOT .. 'gone:' .. controller
  if not is_gone then
    redis.call('ZREM', gone, name)
    return remember(controller, name, entry)
  end
  if redis.call('EXISTS', history_of(controller, name)) == 0 then
    return
  end
  remember(controller, name, entry)
  redis.call('ZADD', gone, now, name)
  redis.call('PEXPIRE', gone, HISTORY_MS)
  if redis.call('ZCARD', gone) > GONE_KEPT then
    redis.call('DEL', history_of(controller, redis.call('ZPOPMIN', gone)[1]))
  end
end

local function tally(series, amount)
  redis.call('HINCRBY', ROOT .. 'totals', series, amount)
end
