-- A module: `require "lib.session"` finds it relative to the scenario.
local session = {}

---@param u throng.User
---@param account { name: string, password: string }
function session.login(u, account)
  local r = u:post("/login", { json = account })
  u.headers.Authorization = "Bearer " .. r:json().token
end

---@param u throng.User
function session.logout(u)
  u:post("/logout")
end

return session
