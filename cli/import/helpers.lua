-- What imported scenarios call. Each paragraph is copied into those that use it, so a paragraph
-- declares one name, has no empty line, and calls only those above it.
-- luacheck: ignore 211 241
local throng = require "throng"

-- Lua limits the size of a function, so a long flow is cut into sections.
local function section(part)
  part()
end

local function need(names)
  local missing = {}
  for _, name in ipairs(names) do
    missing[#missing + 1] = not throng.env[name] and "-e " .. name .. "=..." or nil
  end
  if #missing > 0 then
    error("recorded credentials are not in this file: give " .. table.concat(missing, " "), 2)
  end
end

local function number(text)
  return tonumber(text) or 0
end

local function if_positive(value)
  return value > 0 and value or nil
end

-- A negative count means no limit.
local function limit(count)
  return count >= 0 and count or nil
end

local function times(count)
  return count < 0 and math.huge or count
end

local function in_folder(folder, path)
  path = path:match("^%s*(.-)%s*$"):gsub("\\", "/")
  return path:find("^/") and path or folder .. path
end

local function thread_number(u)
  return tonumber(u.name:match("%d+$"))
end

local function keep(u, name, value)
  u.vars[name] = tostring(value)
  return u.vars[name]
end

-- A value that the plan does not encode is encoded already, unless it cannot be, as in "50%".
local function as_typed(value)
  local is_encoded, plain = pcall(throng.url_decode, value)
  return is_encoded and plain or value
end

local function read_row(u, file)
  for column, value in pairs(file:next(u)) do
    u.vars[column] = value
  end
end

-- 1, 2, 3 and so on, for this user.
local function count(u, counter)
  u.vars[counter] = (u.vars[counter] or 0) + 1
  return u.vars[counter]
end

-- The users of a group take the numbers in turn, so none repeats, whichever worker they are on.
local function shared_count(u, counter, users)
  if thread_number(u) > users then
    error("this counter is dealt out among " .. users .. " users: raise that number", 2)
  end
  return (count(u, counter) - 1) * users + thread_number(u)
end

-- The nth value of a series that starts again after `last`.
local function series(n, first, step, last)
  local length = last and math.floor((last - first) / step) + 1 or n
  return first + (n - 1) % length * step
end

local function milliseconds()
  return math.floor(throng.now() * 1000)
end

-- os.date, with %L for the milliseconds.
local function timestamp(format)
  local now = milliseconds()
  local fraction = string.format("%03d", now % 1000)
  return os.date((format:gsub("%%[%%L]", { ["%L"] = fraction })), math.floor(now / 1000))
end

local function any_of(list)
  return list[1] and list[math.random(#list)]
end

local function random_string(length, alphabet)
  local characters, drawn = {}, {}
  for character in alphabet:gmatch("[^\128-\191][\128-\191]*") do
    characters[#characters + 1] = character
  end
  for i = 1, length do
    drawn[i] = any_of(characters)
  end
  return table.concat(drawn)
end

local function gaussian(mean, deviation)
  local radius = math.sqrt(-2 * math.log(1 - math.random()))
  return math.abs(mean + deviation * radius * math.cos(2 * math.pi * math.random()))
end

-- The wait that keeps this user's requests `period` seconds apart.
local function pace(u, timer, period)
  local now = throng.now()
  u.vars[timer] = math.max(u.vars[timer] and u.vars[timer] + period or now, now)
  return u.vars[timer] - now
end

local function at_random(choices)
  any_of(choices)()
end

local function in_turn(turn, choices)
  choices[(turn - 1) % #choices + 1]()
end

-- Whether the nth pass is among the given percentage of them.
local function in_share(n, percent)
  return math.floor(n * percent / 100 + 0.5) > math.floor((n - 1) * percent / 100 + 0.5)
end

-- Sets name_1, name_2 and so on, and name_matchNr to how many there are.
local function keep_all(u, name, values)
  for i = 1, math.max(#values, tonumber(u.vars[name .. "_matchNr"]) or 0) do
    u.vars[name .. "_" .. i] = values[i]
  end
  u.vars[name .. "_matchNr"] = tostring(#values)
end

-- The values of prefix1, prefix2 and so on, up to the first that is not set.
local function numbered(u, prefix, first, last)
  local values = {}
  for i = first or 1, last or math.huge do
    if not u.vars[prefix .. i] then
      break
    end
    values[#values + 1] = u.vars[prefix .. i]
  end
  return values
end

-- Every match, in the form of the template, where $1$ stands for the first group.
local function regex_all(text, regex, template)
  local values = {}
  for i, groups in ipairs(throng.matches(text, regex)) do
    values[i] = (template or "$1$"):gsub("%$(%d+)%$", function(n)
      return groups[tonumber(n)] or ""
    end)
  end
  return values
end

-- Every stretch of text between the boundaries. An empty boundary is that end of the text.
local function between_all(text, left, right)
  local values, at = {}, 1
  repeat
    local _, before = text:find(left, at, true)
    local after = before and (right == "" and #text + 1 or text:find(right, before + 1, true))
    if after then
      values[#values + 1], at = text:sub(before + 1, after - 1), before + 1
    end
  until not after or left == "" or right == ""
  return values
end

local function json_children(node)
  local keys, children = {}, {}
  for key in pairs(type(node) == "table" and node or keys) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  for i, key in ipairs(keys) do
    children[i] = node[key]
  end
  return children
end

local function json_walk(node, path, depth, found)
  local step = path[depth]
  if step == nil then
    found[#found + 1] = node
  elseif step == "*" or step == ".." then
    if step == ".." then
      json_walk(node, path, depth + 1, found)
    end
    for _, child in ipairs(json_children(node)) do
      json_walk(child, path, step == "*" and depth + 1 or depth, found)
    end
  elseif type(node) == "table" then
    local child = node[type(step) == "number" and step < 0 and #node + 1 + step or step]
    if child ~= nil then
      json_walk(child, path, depth + 1, found)
    end
  end
  return found
end

-- Every value at a path, as text. Indexes count from 1; "*" is any child and ".." any depth.
local function json_all(text, path)
  local document = throng.json.decode(text)
  local values = document == nil and {} or json_walk(document, path, 1, {})
  for i, value in ipairs(values) do
    values[i] = type(value) == "string" and value or throng.json.encode(value)
  end
  return values
end

local function matches(text, regex)
  return text ~= "" and #throng.matches(text, regex) > 0
end

local function matches_whole(text, regex)
  return matches(text, "\\A(?:" .. regex .. ")\\z")
end

local function has_value(values, expected)
  for _, value in ipairs(values) do
    if value == expected or (tonumber(value) and tonumber(value) == tonumber(expected)) then
      return true
    end
  end
  return false
end

local function has_match(values, regex)
  for _, value in ipairs(values) do
    if matches_whole(value, regex) then
      return true
    end
  end
  return false
end

local any_status = {}
for status = 100, 599 do
  any_status[status - 99] = status
end

-- The reply's headers with a bare LF after each, so that (.+) takes no CR.
local function header_lines(r)
  return (r.head:gsub("\r", ""))
end
