-- JSON paths, for imported JMeter plans. The form is that of cli/import/helpers.lua.
-- luacheck: ignore 211, read globals any_of keep_all matches_in
local throng = require "throng"

-- The members of a JSON object or list, each as { key, value }, both still JSON. Decoding would
-- lose their order, and how their numbers are written.
local function json_members(json)
  return throng.matches(json,
    '(?x) \\G [[{,] \\s*+ (?: ((?&text)) \\s*+ : \\s*+ )?+ ((?&any)) \\s*+'
    .. '(?(DEFINE) (?<text> " (?: [^"\\\\]++ | \\\\. )*+ " )'
    .. '(?<any> (?&text) | [[{] (?: [^][{}"]++ | (?&any) )*+ []}] | [^][{}",\\s]++ ))')
end

-- A JSON value as Java writes it, with `plain` numbers never in E notation.
local function json_text(json, plain)
  if json:find('^"') then
    return json:find("\\", 1, true) and throng.json.decode(json) or json:sub(2, -2)
  elseif json:find("^[[{]") then
    local tokens = throng.matches(json, '"(?:[^"\\\\]++|\\\\.)*+"|[^"\\s]++')
    for i, token in ipairs(tokens) do
      tokens[i] = token[0]
    end
    return table.concat(tokens)
  elseif not (tonumber(json) and json:find("[.eE]")) or #json > 18 then
    return json
  end
  local value = tonumber(json)
  local mantissa, exponent = string.format("%.14e", value):match("^(.-%d%.%d-%d)0*e(.*)$")
  exponent = tonumber(exponent)
  if not plain and (exponent >= 7 or exponent < -3) then
    return mantissa .. "E" .. exponent
  end
  return (json:find("[eE]") and string.format("%.12f", value) or json):match("^(.-%.%d-%d)0*$")
end

-- A step of a path that keeps the objects whose key is there, or compares so with the operand.
local function having(key, sign, operand)
  return function(json)
    for _, member in ipairs(json_members(json)) do
      if member[1] and json_text(member[1]) == key then
        local left, right = json_text(member[2]), operand
        if tonumber(left) and tonumber(right or "") then
          left, right = tonumber(left), tonumber(right)
        end
        return not sign or sign == "!=" and left ~= right
          or sign ~= "!=" and sign:find("=") and left == right
          or sign:find("<") and left < right or sign:find(">") and left > right
      end
    end
    return sign == "!="
  end
end

local function json_walk(json, path, depth, found)
  local step, is_list = path[depth], json:find("^%[")
  if step == nil or not (is_list or json:find("^{")) then
    found[#found + 1] = step == nil and json or nil
    return found
  end
  local is_filter = type(step) == "function"
  if step == ".." and not (is_list and type(path[depth + 1]) == "function")
    or is_filter and not is_list and step(json) then
    json_walk(json, path, depth + 1, found)
  end
  local members = json_members(json)
  for i, member in ipairs(members) do
    local key, value = member[1] and json_text(member[1]), member[2]
    if step == ".." then
      json_walk(value, path, depth, found)
    elseif step == "*" or step == key
      or is_list and (step == i or step == i - #members - 1 or is_filter and step(value)) then
      json_walk(value, path, depth + 1, found)
    end
  end
  return found
end

-- The JSON of every value at a path. Indexes count from 1; "*" is any child and ".." any depth.
local function json_find(text, path)
  return json_walk(text:sub(text:find("%S") or 1), path, 1, {})
end

-- Every value at a path, as text; a null is false.
local function json_all(text, path)
  local values = json_find(text, path)
  for i, json in ipairs(values) do
    values[i] = json ~= "null" and json_text(json)
  end
  return values
end

-- `which` is the number of a value, 0 for any of them, or below 0 for all.
local function keep_json(u, name, values, which, default, joins)
  for i, value in ipairs(values) do
    values[i] = value or default
  end
  keep_all(u, name, which < 0 and values or {})
  u.vars[name .. "_matchNr"] = (which ~= 0 or #values == 0) and tostring(#values) or nil
  if which >= 0 or #values == 0 then
    u.vars[name] = (which == 0 or #values == 1) and any_of(values) or values[which] or default
  end
  if which < 0 and joins then
    u.vars[name .. "_ALL"] = table.concat(values, ",")
  end
end

local function json_has(text, path)
  return #json_find(text, path) > 0
end

-- Whether the test holds for the value at the path or, if that is a list, for an item of it.
local function json_any(text, path, test)
  local found, is_definite = json_find(text, path), true
  for _, step in ipairs(path) do
    is_definite = is_definite and step ~= "*" and step ~= ".." and type(step) ~= "function"
  end
  local whole = is_definite and (found[1] or "") or "[" .. table.concat(found, ",") .. "]"
  for _, member in ipairs(whole:find("^%[") and json_members(whole) or {}) do
    if test(member[2]) then
      return true
    end
  end
  return whole ~= "" and test(whole)
end

-- What is expected is JSON, or else a text. 1, 1.0 and "1" all differ.
local function json_equals(text, path, expected)
  if throng.json.decode(expected) == nil then
    expected = throng.json.encode(expected)
  end
  expected = expected:match("^%s*(.-)%s*$")
  return json_any(text, path, function(json)
    return json:find('^"') == expected:find('^"') and json_text(json) == json_text(expected)
  end)
end

local function json_matches(text, path, regex)
  return json_any(text, path, function(json)
    return #matches_in(json_text(json, true), "\\A(?:" .. regex .. ")\\z") > 0
  end)
end
