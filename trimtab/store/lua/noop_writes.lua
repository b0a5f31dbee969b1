-- The latest digests of writes that would change nothing. They are kept in the hash of a cached
-- object, and go with it. For any other object they have a key that expires.

local function noop_places()
  local object, field = key('object', request.kind, request.name), 'settled:' .. request.controller
  local apart = key('settled', request.controller, request.kind, request.name)
  return object, field, apart, redis.call('HGET', object, field) or redis.call('GET', apart) or ''
end

function ops.is_noop()
  local _, _, _, digests = noop_places()
  return { noop = string.find(digests, request.digest, 1, true) and true }
end

function ops.note_noop()
  local object, field, apart, digests = noop_places()
  digests = string.sub(request.digest .. ' ' .. digests, 1, request.most * (#request.digest + 1))
  if redis.call('EXISTS', object) == 1 then
    redis.call('HSET', object, field, digests)
    redis.call('DEL', apart)
  else
    redis.call('SET', apart, digests, 'PX', request.for_ms)
  end
  return {}
end
