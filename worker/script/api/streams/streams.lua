-- The objects that scripts see for streams, their messages and gRPC replies. They are in Lua
-- because a wait that calls a script's `match` function cannot be suspended from C. `c` is
-- described in the C files beside this one. An object keeps its private parts under small numbers.
local c = ...
local rawget, rawset, select, setmetatable, type = rawget, rawset, select, setmetatable, type
local next_message, drain, send = c.next, c.drain, c.send

---@param self any
---@param metatable table
---@param example string
local function check_self(self, metatable, example)
  if type(self) ~= "table" or rawget(self, 0) ~= metatable then
    c.raise("call it with a colon, as in " .. example)
  end
end

---@param value any
---@param ... string|integer
---@return any
local function follow_path(value, ...)
  for i = 1, select("#", ...) do
    if type(value) ~= "table" then return nil end
    value = value[(select(i, ...))]
  end
  return value
end

---gRPC's own words about a status, which come percent-encoded.
---@param trailers table
---@return string?
local function details_in(trailers)
  local text = trailers["grpc-message"]
  return text and (text:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end))
end

-- A message: [1] its stream's handle, [2] the reply of the call that it answers, [3] if it is gRPC.

local Message, message_methods = {}, {}

function message_methods.check(m, condition, label)
  if type(m) ~= "table" then c.raise("call it with a colon, as in m:check(...)") end
  if m[2] then
    local holds = m[2]:check(condition, label)
    return holds
  end
  local holds, why = c.check(m[1], condition, label)
  if not holds and not rawget(m, "error") then m.error = why end
  return holds
end

---Fails the message or reply, and ends the task.
---@param object table
---@param why string
local function give_up(object, why)
  object:check(false, why)
  c.give_up()
end

function message_methods.json(m, ...)
  if type(m) ~= "table" then c.raise("call it with a colon, as in m:json()") end
  if m[3] then return (follow_path(m.message, ...)) end
  local is_json, value = c.decode_json(m.data, ...)
  if not is_json then give_up(m, "the message is not JSON") end
  return value
end

function Message.__index(m, key)
  local method = message_methods[key]
  if method then return method end
  local reply = rawget(m, 2)
  if key == "ok" then return m.error == nil end
  if key == "error" then return reply and reply.error end
  if key == "latency" then return reply and reply.time end
  if key == "message" and rawget(m, 3) and m.time then
    local message = c.decode_protobuf(m[1], m.data)
    if message == nil then give_up(m, "the message is not valid protobuf") end
    m.message = message
    return message
  end
  return nil
end

-- A stream: [1] its handle, [2] the reply that opened it, [3] its name, [4] whether it is gRPC.

local Stream, stream_methods = {}, {}

local function wait_for(s, after, match, deadline, begun_at, is_own, name)
  local handle = s[1]
  while true do
    local m, serial = next_message(handle, after, match, deadline, begun_at, is_own, name)
    if m then
      m[1], m[3] = handle, s[4]
      setmetatable(m, Message)
      if type(match) ~= "function" or (match(m) and c.take(handle, serial)) then
        return m, serial
      end
    elseif m == nil then
      return nil, serial
    end
    after = serial
  end
end

local function wait_until_sent(handle)
  local done, deadline = drain(handle)
  while not done do done, deadline = drain(handle, deadline) end
end

---Gives a message and its serial, or nil and why not.
local function receive(s, options, after)
  local match, deadline, is_own, _, begun_at = c.read_wait(s[1], options)
  local m, why = wait_for(s, after, match, deadline, begun_at, is_own)
  if why == "timeout" and not is_own then m, why = c.fail_silence(s[1], begun_at) end
  return m, why
end

function stream_methods.receive(s, options)
  check_self(s, Stream, "s:receive()")
  local m, why = receive(s, options, 0)
  if m then return m, nil end
  return nil, why
end

function stream_methods.messages(s, options)
  check_self(s, Stream, "s:messages()")
  local after = 0
  return function()
    local m, serial = receive(s, options, after)
    if m then after = serial end
    return m
  end
end

for _, reading in ipairs { "events", "lines", "chunks" } do
  stream_methods[reading] = function(s, options)
    check_self(s, Stream, "s:" .. reading .. "()")
    c.read_as(s[1], reading)
    return s:messages(options)
  end
end

function stream_methods.send(s, message)
  check_self(s, Stream, "s:send(...)")
  local sent, why = send(s[1], message)
  if not sent then return false, why end
  wait_until_sent(s[1])
  local failure = c.failure(s[1])
  return failure == nil, failure
end

function stream_methods.call(s, message, options)
  check_self(s, Stream, "s:call(...)")
  local handle = s[1]
  wait_until_sent(handle)
  local match, deadline, is_own, name = c.read_wait(handle, options, true)
  name = name or s[3] .. " call"
  local after, sent_at, size = send(handle, message, true)
  local m = after and wait_for(s, after, match, deadline, sent_at, is_own, name)
  if m then
    m[2] = c.record_call(handle, name, sent_at, size, m.data, m.time)
    return m
  end
  local reply = c.record_call(handle, name, after and sent_at, size)
  return setmetatable({ handle, reply, s[4], data = "" }, Message)
end

function stream_methods.finish(s)
  check_self(s, Stream, "s:finish()")
  c.finish(s[1])
end

function stream_methods.ping(s, data)
  check_self(s, Stream, "s:ping()")
  c.ping(s[1], data)
  wait_until_sent(s[1])
end

function stream_methods.close(s, code, reason)
  check_self(s, Stream, "s:close()")
  c.close(s[1], code, reason)
end

function stream_methods.check(s, condition, label)
  check_self(s, Stream, "s:check(...)")
  local reply, holds = s[2], nil
  if not reply or reply.ok then holds = c.check(s[1], condition, label) end
  if holds == nil then holds = reply:check(condition, label) end
  return holds
end

function stream_methods.json(s, ...)
  check_self(s, Stream, "s:json()")
  if not s[2] then c.raise("a gRPC stream has no body; its messages have json") end
  return (s[2]:json(...))
end

function Stream.__index(s, key)
  local method = stream_methods[key]
  if method or type(key) ~= "string" then return method end
  local reply = rawget(s, 2)
  local failure, is_open, ended, reason, head, trailers = c.state(s[1])
  failure = failure or reply and reply.error
  if key == "ok" then return failure == nil end
  if key == "error" then return failure end
  if key == "open" then return is_open end
  if key == "close_code" then return ended end
  if key == "close_reason" then return reason end
  if not head then
    if key == "protocol" then return reply.headers["sec-websocket-protocol"] end
    return reply[key]
  end
  if key == "status" then return ended end
  if key == "headers" then return c.parse_headers(head) end
  if key == "trailers" then return c.parse_headers(trailers) end
  if key == "details" then return details_in(c.parse_headers(trailers)) end
  c.raise('unknown field of a gRPC stream "' .. key .. '"')
end

local function make_stream(is_grpc, handle, name, reply)
  return setmetatable({ [0] = Stream, handle, reply, name, is_grpc }, Stream)
end

-- A unary call's reply: [1] the request's own, [2] its trailers' text, [3] the API, [4] the type.

local Rpc, rpc_methods = {}, {}

function rpc_methods.check(r, condition, label)
  if type(r) ~= "table" then c.raise("call it with a colon, as in r:check(...)") end
  return (r[1]:check(condition, label))
end

function rpc_methods.json(r, ...)
  if type(r) ~= "table" then c.raise("call it with a colon, as in r:json()") end
  return (follow_path(r.message, ...))
end

function Rpc.__index(r, key)
  local value = rpc_methods[key]
  if value then return value end
  if key == "message" then
    local _ = r[1].ok -- marks the user, so that tripping over a missing message is no script error
    if r.status ~= "OK" then return nil end
    value = r[3]:decode(r[4], r[1].body)
    if value == nil then give_up(r, "the message is not valid protobuf") end
  elseif key == "trailers" then
    value = c.parse_headers(r[2])
  elseif key == "details" then
    return details_in(r.trailers)
  else
    return r[1][key]
  end
  rawset(r, key, value)
  return value
end

local methods = {}

function methods.stream(u, method, path, options)
  return (make_stream(nil, c.open_http(u, method, path, options)))
end

function methods.websocket(u, path, options)
  if type(path) == "string" then
    path = path:gsub("^[wW][sS]([sS]?)://", "http%1://")
  end
  return (make_stream(nil, c.open_websocket(u, path, options)))
end

function methods.connect(u, address, options)
  return (make_stream(nil, c.open_tcp(u, address, options)))
end

function methods.grpc_stream(u, api, method, options)
  return (make_stream(true, c.open_grpc(u, api, method, options)))
end

function methods.grpc(u, api, method, message, options)
  local reply, status, trailers, output = c.rpc(u, api, method, message, options)
  return setmetatable({ reply, trailers, api, output, status = status }, Rpc)
end

return methods
