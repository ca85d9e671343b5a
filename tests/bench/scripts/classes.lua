-- As many classes as a scenario may have, for timing `throng check`.
local throng = require "throng"

for i = 1, 1000 do
  throng.user {
    name = "class " .. i,
    weight = 1 + i % 17,
    wait = throng.between(1, 3),
    tasks = {
      { name = "list", weight = 3, run = function(u) u:get("/items/") end },
      { name = "view", run = function(u) u:get("/items/" .. i) end },
    },
  }
end
