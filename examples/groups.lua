-- Groups and phases: log in once, run two groups together and a third after them, then clean up.
--
--   throng check groups.lua
--   throng run groups.lua -H http://127.0.0.1:8080
local throng = require "throng"

-- What the setup phase writes to throng.shared, every worker can read afterwards.
throng.user { name = "seeder", tasks = { function(u)
  throng.shared.token = u:post("/login", { json = { name = "admin" } }):json().token
end } }

local function authorize(u)
  u.headers.Authorization = "Bearer " .. throng.shared.token
end

throng.user { name = "browser", wait = 0.1, tasks = { function(u)
  u:get("/items")
end } }

throng.user { name = "shopper", on_start = authorize, tasks = { function(u)
  local cart = u:post("/carts"):json().id
  u:delete("/carts/" .. cart, { name = "/carts/:id" })
end } }

throng.user { name = "cleaner", on_start = authorize, tasks = { function(u)
  u:post("/logout")
end } }

-- A setup or teardown group runs once unless it says otherwise.
throng.group { name = "seed", phase = "setup", classes = { "seeder" }, on_error = "stop_test" }

-- Ten users arrive over half a second, each iteration as a new visitor with no cookies.
throng.group { name = "visitors", classes = { "browser" }, users = 10, ramp_up = "500ms",
               duration = "1s", same_user = false }

-- Meanwhile, four users shop three times each.
throng.group { name = "regulars", classes = { "shopper" }, users = 4, delay = "250ms", loops = 3,
               on_error = "next_iteration" }

-- When both are done, five users share exactly twenty iterations.
throng.group { name = "rush", classes = { "shopper" }, depends_on = { "visitors", "regulars" },
               users = 5, iterations = 20 }

throng.group { name = "tidy", phase = "teardown", classes = { "cleaner" } }
