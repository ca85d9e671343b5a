-- Builds each URL and checks the status. The environment picks the variant.
local throng = require "throng"
local env = throng.env

local names = {}
for i = 1, tonumber(env.NAMES or 1) do
  names[i] = "/items/:id " .. i
end

throng.user {
  name = "reader",
  wait = tonumber(env.WAIT),
  http = {
    version = env.VERSION,
    ca_file = env.CA,
    keep_alive = not env.CLOSE,
    connections = tonumber(env.POOL),
  },
  tasks = {
    function(u)
      local id = math.random(1000)
      local r = u:get("/items/" .. id, { name = names[id % #names + 1] })
      r:check(r.status == 200, "status is 200")
    end,
  },
}
