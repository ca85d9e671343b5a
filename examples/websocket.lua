-- Each user keeps one WebSocket open, and times its messages there and back.
--
--   throng run websocket.lua -H http://127.0.0.1:8080 -u 100 -t 30s
local throng = require "throng"

throng.user { name = "talker", wait = 0.1, tasks = { function(u)
  if not (u.vars.socket and u.vars.socket.open) then
    u.vars.socket = u:websocket("/echo")
    if not u.vars.socket.ok then return end
  end
  local id = throng.uuid()
  local answer = u.vars.socket:call({ json = { id = id, text = "hello" } }, {
    name = "say",
    match = id, -- other messages stay in the inbox
  })
  answer:check(answer.ok and answer:json("text") == "hello", "is an echo")
end } }

throng.threshold { "p95 < 1s", request = "say" }
