-- What imported recordings call, in the form of ../helpers.lua.
-- luacheck: ignore 211, read globals throng

-- A value as text. The visit cannot go on without it, so its lack ends the iteration.
local function found(u, value, what)
  if value == nil or value == throng.json.null or type(value) == "table" then
    u:fail("the reply has no " .. what .. ", as it had in the recording")
  end
  return type(value) == "number" and ("%.17g"):format(value) or tostring(value)
end

local function from_page(u, r, selector, attribute, number)
  local element = r:select(selector)[number or 1]
  local text = element and attribute == "text" and element.text:match("%S+")
  return found(u, text or element and element.attrs[attribute], selector)
end

local function from_json(u, r, ...)
  return found(u, r and r:json(...), table.concat({ ... }, "."))
end

local function from_header(u, r, name)
  return found(u, r and r.headers[name], name .. " header")
end

local function from_cookie(u, name)
  return found(u, u:cookie(name), name .. " cookie")
end

-- The word or token that follows `before`.
local function from_text(u, text, before, number)
  local match = throng.matches(text or "", "\\Q" .. before .. "\\E([\\w+/.%~-]+=*)")[number or 1]
  return found(u, match and match[1], "value after " .. before)
end

local function from_query(u, url, name)
  local match = throng.matches(url, "[?&#;]\\Q" .. name .. "\\E=([^&#?]*)")[1]
  return throng.url_decode(found(u, match and match[1], name .. " in its URL"))
end

local function path_of(url)
  return url:match("^%a*:?//[^/?#]*([^?#;]*)") or url:match("^[^?#;]*")
end

-- The segment after the one called `place`; or, for a number below 0, that far from the end.
local function from_path(u, url, place)
  local segments, following = {}, {}
  for segment in path_of(url):gmatch("[^/]+") do
    local before = segments[#segments] or ""
    segments[#segments + 1], following[before] = segment, following[before] or segment
  end
  local segment = type(place) == "number" and segments[#segments + 1 + place] or following[place]
  return found(u, segment, "id in its URL")
end

-- Fails the request unless it ended where it did in the recording. A * stands for any segment.
local function ends_at(u, r, path)
  local pattern = path:gsub("%p", "%%%0"):gsub("%%%*", "[^/]+") .. "$"
  local base = path_of(u:url("/")):sub(1, -2):gsub("%p", "%%%0")
  local actual = path_of(r.url)
  r:check(actual:find("^" .. pattern) or actual:find("^" .. base .. pattern), "ends at " .. path)
end

-- An iteration that ended early may have left some open.
local function close_streams(u)
  for _, stream in pairs(u.streams or {}) do
    stream:close()
  end
  u.streams = {}
end
