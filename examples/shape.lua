-- A shape is a function of the seconds elapsed. This one climbs a staircase of ten users a step.
--
--   throng check shape.lua -e STEPS=8
--   throng run shape.lua -H http://127.0.0.1:8080
local throng = require "throng"

local steps = tonumber(throng.env.STEPS) or 2

throng.user { name = "browser", wait = throng.between("50ms", "150ms"), tasks = { function(u)
  u:get("/items")
end } }

throng.group {
  name = "staircase",
  shape = function(elapsed)
    local step = math.floor(elapsed) + 1
    if step > steps then
      return nil -- the end
    end
    return 10 * step, 50 -- users, and how many a second to start or stop
  end,
}
