-- The same work as items.lua, for wrk.
-- luacheck: globals request response, read globals wrk
local failures = 0

function request()
  return wrk.format("GET", "/items/" .. math.random(1000))
end

function response(status)
  if status ~= 200 then
    failures = failures + 1
  end
end
