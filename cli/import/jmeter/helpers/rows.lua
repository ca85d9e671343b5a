-- CSV data sets, for imported JMeter plans. The form is that of cli/import/helpers.lua.
-- luacheck: ignore 211, read globals count thread_number
local throng = require "throng"

local function read_row(u, file)
  for column, value in pairs(file:next(u)) do
    u.vars[column] = value
  end
end

local function fields_of(line, delimiter, quoted)
  local fields, at = {}, 1
  while at do
    local plain = at
    while quoted and line:sub(plain, plain) == '"' do
      plain = (line:find('"', plain + 1, true) or #line) + 1
    end
    local first, last = line:find(delimiter, plain, true)
    local field = line:sub(at, (first or 0) - 1)
    fields[#fields + 1] = plain > at and field:sub(2, -2):gsub('""', '"') or field
    at = last and last + 1
  end
  return fields
end

-- A CSV file as JMeter reads it. Unlike throng.csv, it gives a row by its number.
local function rows_of(path, file)
  local text = throng.file(path):gsub("^\239\187\191", ""):gsub("\r\n?", "\n")
  local lines, is_open = {}, false
  for line in (text .. "\n"):gmatch("(.-)\n") do
    if is_open then
      lines[#lines] = lines[#lines] .. "\n" .. line
    elseif line ~= "" then
      lines[#lines + 1] = line
    end
    is_open = file.quoted and (select(2, line:gsub('"', "")) % 2 == 1) ~= is_open
  end
  local header = (file.skip or not file.columns) and table.remove(lines, 1)
  if #lines == 0 then
    error(path .. " has no rows of data", 2)
  end
  file.path, file.lines, file.delimiter = path, lines, file.delimiter or ","
  file.columns = file.columns or fields_of(header, file.delimiter, true)
  for i, column in ipairs(file.columns) do
    file.columns[i] = column:match("^%s*(.-)%s*$")
  end
  return file
end

-- So many users take the rows in turn, whichever workers they are on; or else each takes them all.
local function deal_row(u, file, users)
  local n = count(u, "#" .. file.path)
  n = users and (n - 1) * users + thread_number(u) or n
  local is_over = file.at_end and n > #file.lines
  if is_over and file.at_end == "stop" then
    u:stop()
  end
  local fields = fields_of(file.lines[(n - 1) % #file.lines + 1], file.delimiter, file.quoted)
  for i, column in ipairs(file.columns) do
    u.vars[column] = is_over and file.at_end or fields[i] or rawget(u.vars, column)
  end
end
