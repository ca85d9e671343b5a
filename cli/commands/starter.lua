-- A first scenario. To try it on Throng's demo shop:
--
--   throng demo --serve 127.0.0.1:8080 &
--   throng debug scenario.lua -H http://127.0.0.1:8080
--   throng run scenario.lua -H http://127.0.0.1:8080 -u 20 -t 30s

local throng = require "throng"

throng.user {
  name = "visitor",
  wait = throng.between(1, 3), -- seconds of thought after each task

  -- Each iteration runs one task, drawn by weight.
  tasks = {
    { name = "home", weight = 3, run = function(u)
      local r = u:get("/")
      r:check(#r.body > 0, "has content")
    end },

    { name = "item", weight = 1, run = function(u)
      -- The name puts all items in one row of the results.
      u:get("/items/" .. math.random(100), { name = "/items/:id" })
    end },
  },
}

-- A missed threshold fails the run, and so does any failure that no threshold allows.
throng.threshold { "p95 < 500ms" }
throng.threshold { "failure_rate < 1%" }
