-- Stages move the number of users in straight lines: up, steady, a spike, and down.
--
--   throng check stages.lua
--   throng run stages.lua -H http://127.0.0.1:8080 --warm-up 500ms
local throng = require "throng"

throng.user { name = "browser", wait = throng.pacing("100ms"), tasks = { function(u)
  u:get("/items")
end } }

throng.group {
  name = "day",
  stages = {
    { users = 10, over = "500ms" },
    { users = 10, over = "500ms" },
    { users = 30, over = 0 },
    { users = 30, over = "250ms" },
    { users = 0, over = "750ms" },
  },
}
