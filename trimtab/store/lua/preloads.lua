-- The reads that passes are about to make, so that their claims bring the answers.
--
-- A template's query is a list of pieces, each a text or one of the numbers below.

local call = require('call')
local reads = require('reads')
local records = require('records')

local preloads = {}

local NAMESPACE, NAME, UID = 1, 2, 3
local MOST_OBJECTS, MOST_IN_ALL = 64, 400

local function covers(template, namespace)
  return template.namespace == '' or namespace == '' or template.namespace == namespace
end

local function filled(template, values)
  local pieces = {}
  for i, piece in ipairs(template.query) do
    pieces[i] = values[piece] or piece
  end
  return table.concat(pieces)
end

local function answer(planned)
  local names_by_kind = {}
  for _, read in ipairs(planned) do
    names_by_kind[read.template.kind] = names_by_kind[read.template.kind] or {}
    for _, name in ipairs(read.names) do
      table.insert(names_by_kind[read.template.kind], name)
    end
  end
  for kind, names in pairs(names_by_kind) do
    records.prefetch(kind, names)
  end

  for _, read in ipairs(planned) do
    local template = read.template
    local may_miss_some = template.is_declared_index and records.summary(template.kind).has_wide
    if not (may_miss_some or reads.is_reply_full()) then
      local first = #call.bodies
      local names, stopped_at = reads.add_visible(template.stream, template.kind, read.names)
      if not stopped_at then
        table.insert(read.claim.preloaded, { template.stream, template.by, read.query, first, names })
      end
    end
  end
end

local function plan(claimed, templates, values_of)
  local planned, room = {}, MOST_IN_ALL
  for _, claim in ipairs(claimed) do
    local values = values_of(claim)
    for _, template in ipairs(values and templates or {}) do
      if covers(template, values[NAMESPACE]) and not call.is_spent() then
        local query = filled(template, values)
        local names = template.by == 'name' and { query }
          or records.names_in(records.page(template.by, template.stream, query, nil, MOST_OBJECTS + 1))
        call.spend(1 + #names / 4)
        if #names <= math.min(MOST_OBJECTS, room) then
          room = room - #names
          table.insert(planned, { claim = claim, template = template, query = query, names = names })
        end
      end
    end
  end
  return planned
end

function preloads.add(claimed, wanted)
  local function key_of(claim)
    local namespace, name = string.match(claim.key, '^([^/]*)/(.*)$')
    local uses_cache = namespace and not (claim.unconfirmed_write or claim.isolate)
    return uses_cache and { [NAMESPACE] = namespace, [NAME] = name }
  end

  local function object_of(claim)
    local values = key_of(claim)
    for _, template in ipairs(values and wanted.primary or {}) do
      local record = records.get(template.stream, template.kind, claim.key)
      if records.is_visible(record) then
        values[UID] = record.uid
        return values
      end
    end
  end

  for _, claim in ipairs(claimed) do
    claim.preloaded = {}
  end
  answer(plan(claimed, wanted.primary, key_of))
  answer(plan(claimed, wanted.related, object_of))
end

return preloads
