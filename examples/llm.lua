-- Chats with an OpenAI-style server, and judges it by its first token and its pace.
--
--   throng run llm.lua -H http://127.0.0.1:8080 -u 10 -t 30s -e MODEL=demo
local throng = require "throng"
local llm = require "throng.llm"

throng.user { name = "asker", tasks = { function(u)
  -- A prompt that starts differently each time is not answered from the server's prefix cache.
  local prompt = throng.uuid() .. " Is item 7 in stock?"
  local reply = llm.chat(u, "/v1/chat/completions", {
    json = {
      model = throng.env.MODEL or "demo",
      messages = { { role = "user", content = prompt } },
      max_tokens = 100,
    },
    idle_timeout = "20s",
  })
  reply.stream:check(reply.text ~= "", "has an answer")
end } }

throng.threshold { "p95 < 2s", metric = "llm first token" }
throng.threshold { "p95 < 500ms", metric = "llm time per token" }
