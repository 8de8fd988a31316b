-- For wrk: numbers each request, and counts an answer only if it is the right one. wrk.js writes the job.

local job, sent, waiting = nil, 0, {}
correct, wrong, first_wrong = 0, 0, ''

function init(args)
  job = dofile(args[1])
  sent = job.first
end

function request()
  sent = sent + 1
  local n = string.format('%d', sent)
  waiting[n] = true
  return wrk.format('POST', nil, job.headers[sent % #job.headers + 1], table.concat(job.body, n))
end

local function has(body, text)
  return body:find(text, 1, true) ~= nil
end

local function count(body, text)
  local found, at = -1, 0
  repeat
    found, at = found + 1, body:find(text, at + 1, true)
  until not at
  return found
end

-- The result must be for a call that is waiting, and stand under that call's id.
local function answers_a_call(body)
  local _, at = body:find('"text":"call ', 1, true)
  local n = at and body:match('^%d+', at + 1)
  if not (n and waiting[n]) then return false end
  waiting[n] = nil
  return has(body, '"id":' .. n .. ',') or has(body, '"id":' .. n .. '}')
end

local function is_correct(status, body)
  if status ~= 200 or not (job.listing or answers_a_call(body)) then return false end
  for _, text in ipairs(job.expect) do
    if not has(body, text) then return false end
  end
  if job.hidden and has(body, job.hidden) then return false end
  return not job.events or count(body, 'notifications/progress') == job.events
end

function response(status, _, body)
  if is_correct(status, body) then
    correct = correct + 1
  else
    wrong = wrong + 1
    if wrong == 1 then first_wrong = status .. ' ' .. body:sub(1, 300) end
  end
end

local thread

function setup(only_thread)
  thread = only_thread
end

function done(summary, latency)
  local errors = summary.errors
  print('RESULT', thread:get('correct'), thread:get('wrong') + errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration, latency:percentile(50), latency:percentile(99), latency.max, (thread:get('first_wrong'):gsub('%s', ' ')))
end
