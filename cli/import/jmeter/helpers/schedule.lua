-- Schedules, for imported JMeter plans. The form is that of cli/import/helpers.lua.
-- luacheck: ignore 211, read globals thread_number
local throng = require "throng"

-- The stages of several waves of users, added up.
local function overlaid(waves)
  local function progress(time, span)
    return time <= 0 and 0 or math.min(time / span, 1)
  end
  local function users_by(time)
    local sum = 0
    for _, wave in ipairs(waves) do
      local since = time - wave.delay
      local gone = progress(since - wave.ramp_up - wave.hold, wave.ramp_down)
      sum = sum + wave.users * (progress(since, wave.ramp_up) - gone)
    end
    return math.floor(sum + 0.5)
  end
  local moments, stages = {}, {}
  for _, wave in ipairs(waves) do
    local time = 0
    for _, span in ipairs { wave.delay, wave.ramp_up, wave.hold, wave.ramp_down } do
      time = time + span
      moments[#moments + 1] = time
    end
  end
  table.sort(moments)
  for i, time in ipairs(moments) do
    if time ~= moments[i - 1] then
      stages[#stages + 1] = { users = users_by(time), over = time - (moments[i - 1] or 0) }
      stages[#stages + 1] = { users = users_by(time + 1e-6), over = 0 }
    end
  end
  return stages
end

-- The stages of users who start in batches, all run for a time, and stop in batches.
local function stepping(plan)
  local stages, level = {}, 0
  local start = plan.start > 0 and plan.start or plan.users
  while level < plan.users do
    local batch = level == 0 and plan.first > 0 and math.min(plan.first, plan.users) or start
    local added = math.min(batch, plan.users - level)
    level = level + added
    stages[#stages + 1] = { users = level, over = plan.ramp_up * added / batch }
    local stay = level < plan.users and plan.start_every or plan.hold
    stages[#stages + 1] = { users = level, over = stay }
  end
  while level > 0 do
    level = plan.stop > 0 and math.max(level - plan.stop, 0) or 0
    stages[#stages + 1] = { users = level, over = 0 }
    stages[#stages + 1] = level > 0 and { users = level, over = plan.stop_every } or nil
  end
  return stages
end

-- The stages of `users` or a `rate` that rise in equal steps, and then hold.
local function stairs(plan)
  local kind, stages = plan.users and "users" or "rate", {}
  for step = 1, plan.steps do
    local level = plan[kind] * step / plan.steps
    level = plan.users and math.floor(level + 0.5) or level
    stages[#stages + 1] = { [kind] = level, over = 0 }
    stages[#stages + 1] = { [kind] = level, over = plan.ramp_up / plan.steps }
  end
  stages[#stages + 1] = { [kind] = plan[kind], over = plan.steps > 0 and 0 or plan.ramp_up }
  stages[#stages + 1] = { [kind] = plan[kind], over = plan.hold }
  return stages
end

local function stages_of(group)
  return group.stages or {
    { users = group.users, over = group.ramp_up or 0 },
    { users = group.users, over = (group.duration or math.huge) - (group.ramp_up or 0) },
  }
end

local started_at = {}

-- Works out when the group began, from when this user was due.
local function note_start(u, group)
  local seat, level, time = thread_number(u) - 1, 0, 0
  for _, stage in ipairs(stages_of(group)) do
    if stage.users > seat then
      time = time + stage.over * (seat - level) / (stage.users - level)
      started_at[group] = started_at[group] or throng.now() - time
      break
    end
    level, time = stage.users, time + stage.over
  end
  started_at[group] = started_at[group] or throng.now()
end

local function elapsed(group)
  return throng.now() - started_at[group]
end

-- Throng lets an iteration finish, and this one might never.
local function stop_at_end(u)
  if u.stopping then
    u:stop()
  end
end

-- A user that stops itself is not replaced, so one that a later stage needs is left to finish.
local function stop_at_last_end(u, group)
  local level, time = 0, 0
  for _, stage in ipairs(u.stopping and stages_of(group) or {}) do
    if time > elapsed(group) and level < thread_number(u) and stage.users >= thread_number(u) then
      return
    end
    level, time = stage.users, time + stage.over
  end
  stop_at_end(u)
end

-- A wait that the group's end cuts short, ending the user.
local function sleep_within(u, group, seconds)
  local due = throng.now() + seconds
  repeat
    local left = math.max(due - throng.now(), 0)
    u:sleep(math.min(left, 0.5))
    stop_at_last_end(u, group)
  until left <= 0.5
end

-- The second result is the last level, once the schedule is over.
local function users_at(group, time)
  local level = 0
  for _, stage in ipairs(time >= 0 and stages_of(group) or {}) do
    if time < stage.over then
      return math.ceil(level + (stage.users - level) * time / stage.over)
    end
    level, time = stage.users, time - stage.over
  end
  return 0, level
end

-- A user that runs past the schedule was given more time by -t.
local function users_now(group)
  local users, last = users_at(group, elapsed(group))
  return math.max(last or users, 1)
end

local main_groups = {}

local function all_users_now(group)
  local sum, time = 0, elapsed(group)
  local _, is_prolonged = users_at(group, time)
  for _, other in ipairs(main_groups) do
    local users, last = users_at(other, time + (group.delay or 0) - (other.delay or 0))
    sum = sum + (is_prolonged and last or users)
  end
  return math.max(sum, 1)
end

-- How many requests the rates allow in their first `time` seconds.
local function allowed_by(rates, time)
  local total = 0
  for _, row in ipairs(rates) do
    local span = math.min(time, row.over)
    if span > 0 then
      total = total + span * (row.from + (row.to - row.from) * span / row.over / 2)
    end
    time = time - span
  end
  return total
end

-- When the rates have allowed that many requests, or nil if they end first; and when they end.
local function time_of(rates, requests)
  local time = 0
  for _, row in ipairs(rates) do
    local in_row = row.over * (row.from + row.to) / 2
    if requests < in_row then
      local rate = math.sqrt(row.from ^ 2 + 2 * requests * (row.to - row.from) / row.over)
      return time + (requests > 0 and 2 * requests / (row.from + rate) or 0)
    end
    requests, time = requests - in_row, time + row.over
  end
  return nil, time
end

-- The wait for this user's turn at requests a second that change over time. Its end ends the user.
local function follow_rates(u, group, rates, users)
  local now = elapsed(group)
  local passed = allowed_by(rates, now)
  u[rates] = u[rates] and math.max(u[rates] + users, passed)
    or passed + (thread_number(u) - 1) % users
  local due, last = time_of(rates, u[rates])
  if not due then
    sleep_within(u, group, last - now)
    u:stop()
  end
  return math.max(due - now, 0)
end
