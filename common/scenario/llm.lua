-- The module "throng.llm": OpenAI-style chat streams, on the same API that scripts have.
local _, raise = ...
local throng = require "throng"
local concat, ipairs, pairs, type = table.concat, ipairs, pairs, type
local decode = throng.json.decode

local USAGE = 'llm.chat(u, "/v1/chat/completions", { json = { model = ..., messages = ... } })'
local NOTHING = {}
local AFTER_DONE = { timeout = 1 }

---What is known of a reply so far.
---@class throng.ChatProgress
---@field metric string
---@field text string[]
---@field reasoning string[]
---@field tool_calls table[]
---@field pieces integer Events that had a token.
---@field first? number
---@field last? number
---@field finish_reason? string
---@field usage? table

-- JSON's null is a value in Lua, so each part of an event is taken only if it has its type.

---@param value any
---@return table
local function table_in(value) return type(value) == "table" and value or NOTHING end

---@param value any
---@return string?
local function text_in(value) return type(value) == "string" and value ~= "" and value or nil end

---@param value any
---@return number?
local function count_in(value)
  return type(value) == "number" and value >= 0 and value < 2 ^ 53 and value or nil
end

---@param original table
---@return table
local function copy(original)
  local result = {}
  for key, value in pairs(original) do result[key] = value end
  return result
end

---@param options table
---@return table
local function request_options(options)
  local request = copy(options)
  request.metric, request.json = nil, copy(options.json)
  request.json.stream = true
  if request.json.stream_options == nil then
    request.json.stream_options = { include_usage = true }
  elseif request.json.stream_options == false then
    request.json.stream_options = nil
  end
  return request
end

---@param calls table[]
---@param part table
local function add_to_tool_call(calls, part)
  local index = count_in(part.index)
  local call = index and calls[index + 1]
  if not call then
    call = { arguments = {} }
    calls[#calls + 1] = call
  end
  local called = table_in(part["function"])
  call.id, call.name = call.id or text_in(part.id), call.name or text_in(called.name)
  call.arguments[#call.arguments + 1] = text_in(called.arguments)
end

---@param progress throng.ChatProgress
---@param choice table
---@return boolean has_token
local function take_choice(progress, choice)
  local delta = table_in(choice.delta)
  local text = text_in(delta.content) or text_in(delta.refusal) or text_in(choice.text)
  local reasoning = text_in(delta.reasoning_content) or text_in(delta.reasoning)
  local calls = table_in(delta.tool_calls)
  if (count_in(choice.index) or 0) == 0 then
    progress.text[#progress.text + 1] = text
    progress.reasoning[#progress.reasoning + 1] = reasoning
    for _, part in ipairs(calls) do add_to_tool_call(progress.tool_calls, table_in(part)) end
    progress.finish_reason = text_in(choice.finish_reason) or progress.finish_reason
  end
  return (text or reasoning or calls[1]) ~= nil
end

---Reads to the end. Figures are recorded as they come, so a reply that is cut off has them too.
---@param stream throng.Stream
---@param progress throng.ChatProgress
---@return string? problem
---@return string? details The server's own words.
local function read_events(stream, progress)
  local gaps = throng.timer(progress.metric .. " token gap")
  local tokens = throng.counter(progress.metric .. " tokens")
  for event in stream:events() do
    if event.data == "[DONE]" then
      stream:receive(AFTER_DONE) -- a body that is read to its end leaves the connection usable
      return nil
    end
    local chunk = decode(event.data)
    local failure = table_in(chunk).error
    if event.event == "error" or table_in(chunk).object == "error" or text_in(failure)
      or type(failure) == "table" then
      return "the stream has an error event",
        text_in(failure) or text_in(table_in(failure).message) or event.data
    end
    if event.event == "message" and event.data ~= "" and type(chunk) ~= "table" then
      return "an event is not a JSON object"
    end
    chunk = table_in(chunk)
    local has_token = false
    for _, choice in ipairs(table_in(chunk.choices)) do
      has_token = take_choice(progress, table_in(choice)) or has_token
    end
    if has_token then
      if progress.first then
        gaps:record(math.max(event.time - progress.last, 0))
      else
        progress.first = event.time
        throng.timer(progress.metric .. " first token"):record(event.time)
      end
      progress.last, progress.pieces = event.time, progress.pieces + 1
      tokens:add(1)
    end
    if type(chunk.usage) == "table" then progress.usage = chunk.usage end
  end
  if progress.finish_reason then return nil end
  return "the stream ended with no finish reason or [DONE]"
end

---Puts the server's count in the place of the count of events, and records the reply's pace.
---@param progress throng.ChatProgress
---@param reply throng.ChatReply
local function count_tokens(progress, reply)
  local usage, metric = progress.usage or NOTHING, progress.metric
  reply.tokens = count_in(usage.completion_tokens) or progress.pieces
  reply.prompt_tokens = count_in(usage.prompt_tokens)
  throng.counter(metric .. " tokens"):add(reply.tokens - progress.pieces)
  if reply.prompt_tokens then
    throng.counter(metric .. " prompt tokens"):add(reply.prompt_tokens)
  end

  -- Reasoning that the server kept to itself was over before the first token.
  local hidden = reply.reasoning == ""
    and count_in(table_in(usage.completion_tokens_details).reasoning_tokens) or 0
  local later = reply.tokens - hidden - 1
  if later >= 1 and progress.pieces > 1 and progress.last > progress.first then
    local each = (progress.last - progress.first) / later
    reply.tokens_per_second = 1000 / each
    throng.timer(metric .. " time per token"):record(each)
  end
end

local llm = {}

---@param u throng.User
---@param path string
---@param options throng.ChatOptions
---@return throng.ChatReply
function llm.chat(u, path, options)
  if type(u) ~= "userdata" or type(path) ~= "string" or type(table_in(options).json) ~= "table" then
    raise("call it as in " .. USAGE)
  end
  local metric = options.metric or "llm"
  if not text_in(metric) then raise('metric must be a name, such as "llm"') end
  local stream = u:stream("POST", path, request_options(options))
  local progress = { metric = metric, text = {}, reasoning = {}, tool_calls = {}, pieces = 0 }
  local problem, details
  if stream.status >= 200 and stream.status < 300 then
    problem, details = read_events(stream, progress)
    stream:close()
  end

  for _, call in ipairs(progress.tool_calls) do call.arguments = concat(call.arguments) end
  local reply = {
    stream = stream, text = concat(progress.text), reasoning = concat(progress.reasoning),
    tool_calls = progress.tool_calls, finish_reason = progress.finish_reason,
    usage = progress.usage, first_token = progress.first, details = details,
  }
  count_tokens(progress, reply)
  if problem and stream.ok then stream:check(false, problem) end
  reply.ok, reply.error = stream.ok, stream.error
  return reply
end

return llm
