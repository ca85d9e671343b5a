-- Master and workers must declare the same things in the same order, but LuaJIT orders a table's
-- keys differently in each process. So `pairs` sorts them until the returned function is called.
local unordered = pairs
local loading = true

---@return boolean
local function before(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  elseif type(a) == "number" or type(a) == "string" then
    return a < b
  end
  return a == false and b == true
end

---@param subject table
local function ordered(subject)
  if not loading or type(subject) ~= "table" then
    return unordered(subject)
  end
  local keys, at = {}, 0
  for key in unordered(subject) do
    keys[#keys + 1] = key
  end
  table.sort(keys, before)
  return function()
    repeat
      at = at + 1
    until keys[at] == nil or rawget(subject, keys[at]) ~= nil
    return keys[at], rawget(subject, keys[at])
  end, subject, nil
end

rawset(_G, "pairs", ordered)

return function()
  loading = false
  if pairs == ordered then
    rawset(_G, "pairs", unordered)
  end
end
