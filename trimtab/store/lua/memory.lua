-- How full Redis is. We stop growing well before it refuses writes, so that the queue, the broker
-- and the events that free memory keep moving.

local memory = {}

local share

local function used_share()
  if not share then
    local info = redis.call('INFO', 'memory')
    local function field(name)
      local _, last = string.find(info, '\n' .. name .. ':', 1, true)
      return last and tonumber(string.match(info, '^%d+', last + 1)) or 0
    end
    local limit = field('maxmemory')
    share = limit > 0 and (field('used_memory') - field('mem_not_counted_for_evict')) / limit or 0
  end
  return share
end

-- Bodies that were left out are fetched again.
function memory.is_ample()
  return used_share() < 0.7
end

-- No body is stored, and a key keeps only its latest passes.
function memory.is_short()
  return used_share() > 0.8
end

-- No watcher adds an object.
function memory.is_full()
  return used_share() > 0.9
end

return memory
