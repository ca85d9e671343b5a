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

-- "https://shop.test" of a whole URL, without a port that goes without saying; nil of a path.
local function origin_of(url)
  local origin = url:lower():match("^%a+://[^/?#]*")
  return origin and (origin:match("^(http:.*):80$") or origin:match("^(https:.*):443$") or origin)
end

-- -H moves only the main host, so load on any other has to be accepted.
local function need_hosts(urls)
  local accepted, origins, lacking = {}, {}, false
  for entry in (throng.env.ALLOW_HOSTS or ""):gmatch("[^,%s]+") do
    accepted[origin_of(entry) or entry] = true
  end
  for i, url in ipairs(urls) do
    origins[i] = origin_of(url) or url
    lacking = lacking or not (accepted.all or accepted[origins[i]])
  end
  if lacking then
    error("this scenario loads more than its main host; to accept that, give -e ALLOW_HOSTS="
      .. table.concat(origins, ","), 2)
  end
end
