-- Puts the API server's answers to a worker's writes into its controller's streams.

local call = require('call')
local controllers = require('controllers')
local records = require('records')
local workqueue = require('workqueue')

local write_through = {}

local checkpoints = {}

local function checkpoint_of(stream)
  checkpoints[stream] = checkpoints[stream] or redis.call('HGET', call.key('stream', stream), 'checkpoint') or '0'
  return checkpoints[stream]
end

local function write_tombstone(kind, item, by)
  local record = records.get(item.stream, kind, item.name)
  -- No record, and the stream is past this version: it has already seen the object go.
  if not record.version and not call.newer(item.version, checkpoint_of(item.stream)) then
    return
  end
  local same_object = record.uid == item.uid and item.gone == 'deleted'
  if record.version and call.newer(record.version, item.version) and not same_object then
    return
  end
  records.bury(item.stream, kind, item, record, by)
  records.save(item.stream, kind, item.name, record)
end

local function write_version(kind, item, by, body)
  local is_news = call.newer(item.version, checkpoint_of(item.stream))
  local record = is_news and records.get(item.stream, kind, item.name)
  if not record or records.supersedes(record, item) then
    return
  end
  records.place(item.stream, kind, item, record, body)
  if by then
    record.own = record.own or {}
    record.own[item.version] = by
  end
  records.save(item.stream, kind, item.name, record)
end

-- Each of `runs` has a key, and the changes that it made.
function write_through.prefetch(runs)
  local names_by_kind = {}
  for _, run in ipairs(runs) do
    for _, change in ipairs(run.changes) do
      names_by_kind[change.kind] = names_by_kind[change.kind] or {}
      table.insert(names_by_kind[change.kind], change.items[1].name)
    end
  end
  for kind, names in pairs(names_by_kind) do
    records.prefetch(kind, names)
  end
end

-- Takes a body for each change. Returns false if it left any out: there is no cache of this worker's
-- version, or the run's claim `is_ending` and the script is out of time. A running claim's changes
-- are never left out for time, since its next read counts on them.
function write_through.apply(controller, fingerprint, run, is_ending)
  local can_write = controllers.is_synced(controller, fingerprint)
  for _, change in ipairs(run.changes) do
    local body = call.next_body()
    can_write = can_write and not (is_ending and call.is_overspent())
    for _, item in ipairs(can_write and change.items or {}) do
      local write = item.gone and write_tombstone or write_version
      write(change.kind, item, change.ours and run.key or nil, body)
      if change.ours then
        -- The watcher may have been quicker, and taken this write for someone else's.
        workqueue.disown_change(controller, run.key, records.event_id(item))
      end
    end
  end
  return can_write or #run.changes == 0
end

-- A cache that is being built may have listed before these writes, and must not be trusted yet.
function write_through.mark_unconfirmed(controller, name)
  workqueue.rows(controller):edit(name).unconfirmed = '?'
end

return write_through
