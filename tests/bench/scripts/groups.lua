-- COUNT groups of one request each: side by side, or with CHAIN one after another.
local throng = require "throng"

throng.user { http = { connections = 8 }, tasks = { function(u) u:get("/items/1") end } }

local previous
for i = 1, tonumber(throng.env.COUNT) do
  local name = throng.group { name = "g" .. i, loops = 1, depends_on = previous }
  previous = throng.env.CHAIN and { name }
end
