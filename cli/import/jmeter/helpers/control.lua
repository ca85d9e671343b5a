-- Controllers and timers, for imported JMeter plans. The form is that of cli/import/helpers.lua.
-- luacheck: ignore 211, read globals any_of count thread_number
local throng = require "throng"

-- A negative count means no limit.
local function limit(most)
  return most >= 0 and most or nil
end

local function times(passes)
  return passes < 0 and math.huge or passes
end

local function at_random(choices)
  return any_of(choices)()
end

local function in_turn(turn, choices)
  return choices[(turn - 1) % #choices + 1]()
end

-- Runs the case with that number, from 0, or with that name, or else the one named "default".
local function switch(value, cases)
  value = value:match("^%s*(.-)%s*$")
  local chosen = value:find("^%d*$") and (cases[(tonumber(value) or 0) + 1] or cases[1])
  local default
  for _, case in ipairs(cases) do
    chosen = chosen or case[1] == value and case
    default = case[1]:lower() == "default" and case or default
  end
  chosen = chosen or default
  return chosen and chosen[2]()
end

-- Whether this pass is among the given percentage of them. Users who share the percentage each
-- start at another point of it, so that it holds for each of them and for their total.
local function in_share(u, counter, percent, users)
  users = users or 1
  local pass, lead = count(u, counter), (thread_number(u) - 1) % users * 100 + 50
  local function taken(passes)
    return math.ceil((passes * percent * users - lead) / (100 * users))
  end
  return taken(pass) > taken(pass - 1)
end

local function gaussian(mean, deviation)
  local radius = math.sqrt(-2 * math.log(1 - math.random()))
  return math.abs(mean + deviation * radius * math.cos(2 * math.pi * math.random()))
end

-- The wait that holds this user to so many requests a minute.
local function pace(u, timer, each_minute)
  local now, period = throng.now(), each_minute > 0 and 60 / each_minute or 0
  u[timer] = math.max(u[timer] and u[timer] + period or now, now)
  return u[timer] - now
end

-- The same for users who share that rate, and take turns from their first request on.
local function pace_in_turn(u, each_minute, users)
  if not u.turn and each_minute > 0 then
    u.turn = throng.now() + ((thread_number(u) - 1) % users - users) * 60 / each_minute
  end
  return pace(u, "turn", each_minute / users)
end
