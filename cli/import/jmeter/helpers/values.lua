-- Variables and functions, for imported JMeter plans. The form is that of cli/import/helpers.lua.
-- luacheck: ignore 211
local throng = require "throng"

local function number(text)
  return tonumber(text) or 0
end

-- Text that is no number is neither above, below nor equal to one.
local function numeric(text)
  return tonumber(text) or 0 / 0
end

local function digits(whole)
  return string.format("%d", whole)
end

local function if_positive(value)
  return value > 0 and value or nil
end

-- A variable that is not set stands for its own reference, as in JMeter.
local function variables()
  return setmetatable({}, { __index = function(_, name) return "${" .. name .. "}" end })
end

local function variable_named(u, name, default)
  return rawget(u.vars, name) or default or name
end

local function keep(u, name, value)
  u.vars[name] = tostring(value)
  return u.vars[name]
end

local function set_property(name, value)
  throng.shared[name] = value
  return ""
end

local function in_folder(folder, path)
  path = path:match("^%s*(.-)%s*$"):gsub("\\", "/")
  return path:find("^/") and path or folder .. path
end

local function base_name(path)
  return path:match("[^/\\]*$")
end

local function thread_number(u)
  return tonumber(u.name:match("%d+$"))
end

-- 1, 2, 3 and so on, for this user.
local function count(u, counter)
  u[counter] = (u[counter] or 0) + 1
  return u[counter]
end

-- The users of a group take the numbers in turn, so none repeats, whichever worker they are on.
local function shared_count(u, counter, users)
  if thread_number(u) > users then
    error("this counter is dealt out among " .. users .. " users: raise that number", 2)
  end
  return (count(u, counter) - 1) * users + thread_number(u)
end

-- The nth value of a series that starts again once it is above `last`.
local function series(n, first, step, last)
  if last and first > last then
    return first
  end
  local length = last and step > 0 and math.floor((last - first) / step) + 1 or n
  return first + (n - 1) % length * step
end

local function milliseconds(shift)
  return math.floor(throng.now() * 1000) + (shift or 0)
end

-- os.date, with %L for the milliseconds.
local function timestamp(format, shift)
  local now = milliseconds(shift)
  local fraction = string.format("%03d", now % 1000)
  return os.date((format:gsub("%%[%%L]", { ["%L"] = fraction })), math.floor(now / 1000))
end

local function any_of(list)
  return list[math.random(math.max(#list, 1))]
end

-- Takes and gives text, since the numbers may have more digits than Lua's can hold.
local function random_between(low, high)
  if #high < 15 or tonumber(low) < 0 then
    return digits(math.random(tonumber(low), tonumber(high)))
  end
  local head, tail = number(low:sub(1, -10)), number(low:sub(-9))
  local span = (number(high:sub(1, -10)) - head) * 1e9 + number(high:sub(-9)) - tail
  local offset = tail + math.floor(math.random() * (span + 1))
  local drawn = string.format("%d%09d", head + math.floor(offset / 1e9), offset % 1e9)
  return drawn:match("^0*(.+)$")
end

local function characters_of(text)
  local list = {}
  for character in text:gmatch("[^\128-\191][\128-\191]*") do
    list[#list + 1] = character
  end
  return list
end

local function random_string(length, alphabet)
  local characters, drawn = characters_of(alphabet), {}
  for i = 1, length do
    drawn[i] = any_of(characters)
  end
  return table.concat(drawn)
end

local function length_of(text)
  return #characters_of(text)
end

-- `from` counts from 0, and `to` is the first character left out.
local function substring(text, from, to)
  local characters = characters_of(text)
  return table.concat(characters, "", number(from) + 1, math.min(number(to), #characters))
end

local function ends_with(text, ending)
  return ending == "" or text:sub(-#ending) == ending
end

local function split(text, separator)
  local parts, at = {}, 1
  while at do
    local first, last = text:find(separator, at, true)
    first = separator ~= "" and first or nil
    parts[#parts + 1] = text:sub(at, (first or 0) - 1)
    at = first and last + 1
  end
  return parts
end

local function replace(text, old, new)
  return table.concat(split(text, old), new)
end

-- Sets name_1, name_2 and so on, and name_n to how many there are.
local function keep_parts(u, name, text, separator)
  local parts = split(text, separator)
  for i = 1, #parts + 1 do
    u.vars[name .. "_" .. i] = parts[i] == "" and "?" or parts[i]
  end
  u.vars[name], u.vars[name .. "_n"] = text, tostring(#parts)
  return text
end

-- Goes through prefix1, prefix2 and so on, up to the first that is not set by then.
local function numbered(u, prefix, first, last)
  return function(_, pass)
    local i = (first or 1) + pass
    local value = i <= (last or i) and rawget(u.vars, prefix .. i)
    return value and pass + 1 or nil, value
  end, nil, 0
end

-- Any value of these variables, each of which may hold all the matches of an extractor.
local function any_variable(u, names)
  local values = {}
  for _, name in ipairs(names) do
    local found = number(u.vars[name .. "_matchNr"])
    for _, value in numbered(u, name .. "_", 1, found) do
      values[#values + 1] = value
    end
    if found == 0 and u.vars[name] ~= "" then
      values[#values + 1] = rawget(u.vars, name)
    end
  end
  return any_of(values) or ""
end

-- Java's URL encoding, with + for a space.
local function form_encode(text)
  return (text:gsub("[^%w.*_-]", function(byte)
    return byte == " " and "+" or string.format("%%%02X", byte:byte())
  end))
end

-- A value that the plan does not encode is encoded already, unless it cannot be, as in "50%".
local function as_typed(value)
  local is_encoded, plain = pcall(throng.url_decode, (value:gsub("%+", " ")))
  return is_encoded and plain or value
end

-- Matches characters and not bytes, which is slower, only where the two could differ.
local function matches_in(text, regex)
  local counts_characters = regex:find("[\128-\255{]") or regex:find("\\[wWbBSD]")
    or (regex:gsub("\\.", "") .. " "):find("[.%]][^*+]")
  if counts_characters and throng.matches(text, "\\A[^\\x80-\\xff]*+\\K.")[1] then
    local is_utf8, found = pcall(throng.matches, text, "(*UTF)(*UCP)" .. regex)
    if is_utf8 then
      return found
    end
  end
  return throng.matches(text, regex)
end

local function matches(text, regex)
  return text ~= "" and #matches_in(text, regex) > 0
end

local function matches_whole(text, regex)
  return matches(text, "\\A(?:" .. regex .. ")\\z")
end

-- In a template, $1$ stands for the first group.
local function filled(template, groups)
  return ((template or "$1$"):gsub("%$(%d+)%$", function(n)
    return groups[tonumber(n)] or "null"
  end))
end

-- Every match, in the form of the template.
local function regex_all(text, regex, template)
  local values = {}
  for i, groups in ipairs(matches_in(text, regex)) do
    values[i] = filled(template, groups)
  end
  return values
end

-- Every stretch of text between the boundaries. An empty boundary is that end of the text.
local function between_all(text, left, right)
  local values, at = {}, 1
  repeat
    local _, before = text:find(left, at, true)
    local after = before and (right == "" and #text + 1 or text:find(right, before + 1, true))
    if after and text:find("%S") then
      values[#values + 1] = text:sub(before + 1, after - 1)
    end
    at = after and before + 1
  until not after or left == "" or right == ""
  return values
end

-- Everything that `find` finds in any of the texts.
local function in_each(find, texts, ...)
  local all = {}
  for _, text in ipairs(texts) do
    for _, found in ipairs(find(text, ...)) do
      all[#all + 1] = found
    end
  end
  return all
end

-- Sets name_1, name_2 and so on, and name_matchNr to how many there are.
local function keep_all(u, name, values)
  for i = 1, math.max(#values, number(u.vars[name .. "_matchNr"])) do
    u.vars[name .. "_" .. i] = values[i]
  end
  u.vars[name .. "_matchNr"] = tostring(#values)
end

-- `which` is the number of a value, 0 for any of them, or below 0 for all.
local function keep_found(u, name, values, which, default)
  u.vars[name] = (which == 0 and any_of(values) or values[which]) or default or rawget(u.vars, name)
  if which < 0 then
    keep_all(u, name, values)
  end
end

-- Sets name_g0, name_g1 and so on, and name_g to how many groups there are.
local function keep_groups(u, name, groups)
  for i = 0, math.max(groups and #groups or 0, number(u.vars[name .. "_g"])) do
    u.vars[name .. "_g" .. i] = groups and groups[i] or nil
  end
  u.vars[name .. "_g"] = groups and tostring(#groups)
end

local function keep_matches(u, name, found, which, default, template)
  local values = {}
  which = which == 0 and math.random(math.max(#found, 1)) or which
  for i = 1, math.max(#found, number(u.vars[name .. "_matchNr"])) do
    values[i] = found[i] and filled(template, found[i])
    keep_groups(u, name .. "_" .. i, which < 0 and found[i] or nil)
  end
  keep_groups(u, name, found[which])
  keep_found(u, name, values, which, default)
end

-- An XPath extractor numbers whatever it keeps, and puts the first in the variable itself.
local function keep_nodes(u, name, values, which, default)
  values = which < 0 and values or { which == 0 and any_of(values) or values[which] }
  u.vars[name] = values[1] or default
  keep_all(u, name, values)
end
