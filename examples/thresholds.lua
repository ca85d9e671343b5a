-- The exit status is 0 if all thresholds hold, and nothing failed that none of them allows.
--
--   throng run thresholds.lua -H http://127.0.0.1:8080 -u 10 -t 30s
local throng = require "throng"

local viewed = throng.counter("items viewed")

throng.user { name = "browser", wait = 0.05, tasks = { function(u)
  local r = u:get("/items/" .. math.random(100), { name = "/items/:id" })
  if r:check(r.body:find("price"), "has a price") then
    viewed:add(1)
  end
end } }

throng.threshold { "p95 < 1s", request = "/items/:id" }
throng.threshold { "count > 0", metric = "items viewed" }
-- Catches a late collapse that the whole run's average would hide, and ends the run there.
throng.threshold { "failure_rate < 5%", window = "10s", abort = true }
