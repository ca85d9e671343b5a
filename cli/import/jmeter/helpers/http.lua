-- Requests and replies, for imported JMeter plans. The form is that of cli/import/helpers.lua.
-- luacheck: ignore 211 241, read globals need_hosts origin_of
local throng = require "throng"

local function port_part(port)
  return (tonumber(port) or 0) > 0 and ":" .. tonumber(port) or ""
end

local function from_path(url)
  return (url:gsub("^%a+://[^/?#]*", ""))
end

local function before_path(url)
  return url:sub(1, #url - #from_path(url))
end

-- A whole URL stays as it is. A path gets its first slash, and the origin if there is one.
local function url_or_path(target, origin)
  return origin_of(target) and target or (origin or "") .. target:gsub("^/?", "/")
end

-- A URL on the main host becomes a path, so that -H moves it.
local function on_main_host(url, ...)
  for _, main in ipairs { ... } do
    if origin_of(url) == origin_of(main) then
      return url_or_path(from_path(url))
    end
  end
  return url
end

local function accepted_url(url)
  need_hosts { origin_of(url) }
  return url
end

local any_status = {}
for status = 100, 599 do
  any_status[status - 99] = status
end

local function is_within(time, most)
  return most <= 0 or time <= most
end

-- The status line and headers, with a bare LF after each, so that (.+) takes no CR.
local function header_lines(r)
  return (r.status_line .. "\n" .. r.head .. "\n"):gsub("\r", ""):match("^\n*(.-\n?)\n*$")
end

local function head_size(r)
  return #header_lines(r):gsub("\n", "\r\n") + 2
end

local function reason(r)
  return r.status_line:match("^%S+ %d+ ?(.*)") or ""
end

local function body_text(r)
  return r.text
end

local function url_text(r)
  return r.url
end

local function status_text(r)
  return tostring(r.status)
end

-- That part of each redirect, and of the reply that they led to. A redirect's body is not kept.
local function of_sub_samples(r, part)
  local texts = {}
  for _, hop in ipairs(r.redirects) do
    texts[#texts + 1] = part(hop)
  end
  texts[#texts + 1] = r.redirects[1] and part(r)
  return texts
end

local function of_all_samples(r, part)
  local texts = of_sub_samples(r, part)
  table.insert(texts, 1, part(r))
  return texts
end

-- The text, or an attribute, of every element that the selector finds.
local function css_all(r, selector, attribute)
  local values = {}
  for i, element in ipairs(r:select(selector)) do
    values[i] = attribute and (element.attrs[attribute:lower()] or "")
      or element.text:gsub("%s+", " "):match("^ ?(.-) ?$")
  end
  return values
end

-- The value of an element is that of its first child, as in JMeter.
local function xpath_all(r, query)
  local found, values = r:xpath(query), {}
  if type(found) ~= "table" then
    return { tostring(found) }
  end
  local children = found[1] and found[1].tag and r:xpath("(" .. query .. ")/node()[1]") or {}
  for i, node in ipairs(#children == #found and children or found) do
    values[i] = node.text
  end
  return values
end

-- Sends a GET that asks for the body only if it has changed since this user last had it.
local function get_if_changed(u, target, options)
  u.cache = u.cache or {}
  local known = u.cache[target]
  if known then
    options.headers = options.headers or {}
    options.headers["If-Modified-Since"] = known.headers["Last-Modified"]
    options.headers["If-None-Match"] = known.headers.ETag
  end
  local r = u:get(target, options)
  local headers = r.headers
  local has_rule = headers["Last-Modified"] or headers.ETag or headers.Expires
    or headers["Cache-Control"]
  local is_page = (r.status >= 200 and r.status < 300 or r.status == 304) and not r.redirects[1]
  -- JMeter renews only what varies.
  if has_rule and is_page and headers.Vary ~= "*" and (not known or headers.Vary) then
    u.cache[target] = { headers = headers, time = throng.now() }
  end
  return r
end

-- Seconds since 1970, less this machine's offset from GMT; nil for what is no date.
local function http_date(text)
  local day, month, year, hour, min, sec =
    (text or ""):match("(%d+)[ -](%a+)[ -](%d+) (%d+):(%d+):(%d+)")
  month = month and ("JanFebMarAprMayJunJulAugSepOctNovDec"):find(month, 1, true)
  return month and os.time {
    year = year, month = (month + 2) / 3, day = day,
    hour = hour, min = min, sec = sec, isdst = false,
  }
end

-- For how many seconds JMeter takes a reply with these headers to be fresh.
local function lifetime(headers, time)
  local control = headers["Cache-Control"] or ""
  local max_age = not control:find("no%-cache") and tonumber(control:match("max%-age=(%d+)") or "")
  local sent, changed = http_date(headers.Date), http_date(headers["Last-Modified"])
  if max_age then
    return max_age
  elseif headers.Expires then
    local received = http_date(os.date("!%d %b %Y %H:%M:%S", math.floor(time)))
    return (http_date(headers.Expires) or 0) - received
  elseif control:find("no%-cache") then
    return 0
  end
  return sent and changed and (sent - changed) / 10 or 365 * 86400
end

-- Sends nothing, and returns nil, while what the user has is fresh.
local function get_unless_fresh(u, target, options)
  local known = u.cache and u.cache[target]
  if known and throng.now() < known.time + lifetime(known.headers, known.time) then
    return u:sleep(0.001)
  end
  local r = get_if_changed(u, target, options)
  if (r.headers["Cache-Control"] or ""):find("no%-store") then
    u.cache[target] = nil
  end
  return r
end

-- A new WebSocket takes the place of the user's last.
local function open_socket(u, target, options)
  if u.socket then
    u.socket:close()
  end
  u.socket = u:websocket((target:gsub("^http", "ws")), options)
  return u.socket
end

local function socket_of(u)
  return u.socket or u:fail("no WebSocket has been opened")
end

-- Bytes that are written as "0x01 0xff" or "01ff".
local function from_hex(text)
  return (text:gsub("0x(%x)%f[%X]", "0%1"):gsub("0x", ""):gsub("%s*(%x%x?)%s*", function(pair)
    return string.char(tonumber(pair, 16))
  end))
end

-- With a name, no message is a failure. Without one, it leaves an empty message that passes.
local function read_message(u, timeout, name)
  local socket = socket_of(u)
  local message = socket:receive { timeout = timeout }
  if name then
    socket:check(message, name)
  end
  return message or { data = "", ok = not name, check = function(_, ...) socket:check(...) end }
end

-- JMeter takes the next message for the answer, even one that came before the question.
local function exchange(u, message, options)
  local socket = socket_of(u)
  local waiting = socket:receive { timeout = 0 }
  if not waiting then
    return socket:call(message, options)
  end
  socket:send(message)
  return waiting
end
