-- The open model: iterations start on schedule, however slowly the shop answers.
--
--   throng run arrival_rate.lua -H http://127.0.0.1:8080
--   throng run arrival_rate.lua -H http://127.0.0.1:8080 --group steady --rate 500/s -t 1m
local throng = require "throng"

throng.user { name = "searcher", tasks = { function(u)
  u:get("/items")
end } }

throng.user { name = "viewer", tasks = { function(u)
  u:get("/items/" .. math.random(100), { name = "/items/:id" })
end } }

-- Exactly 100 iterations, 20 ms apart.
throng.group { name = "steady", classes = { "searcher" }, rate = "50/s", duration = "2s",
               max_users = 100 }

-- A wave of independent visitors: the gaps between them are random.
throng.group { name = "wave", classes = { "viewer" }, arrivals = "poisson", max_users = 200,
               stages = { { rate = 100, over = "1s" }, { rate = 0, over = "1s" } } }

-- An arrival that finds all max_users busy is dropped.
throng.threshold { "dropped < 1" }
throng.threshold { "failure_rate < 1%" }
