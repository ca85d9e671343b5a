-- AWS signature version 4.
local throng, raise, native = ...

local aws = {}

local REQUIRED = { "access_key", "secret_key", "region", "service" }
local KEYS = {
  type = true, access_key = true, secret_key = true, session_token = true, region = true,
  service = true,
}

-- The client or a proxy may change these on the way.
local UNSIGNED = {
  ["authorization"] = true, ["connection"] = true, ["content-length"] = true, ["cookie"] = true,
  ["expect"] = true, ["keep-alive"] = true, ["proxy-authorization"] = true, ["te"] = true,
  ["transfer-encoding"] = true, ["upgrade"] = true, ["user-agent"] = true,
  ["x-amzn-trace-id"] = true,
}

---@param auth table
local function check(auth)
  for key, value in pairs(auth) do
    if not KEYS[key] or type(value) ~= "string" then
      raise(("auth.%s: aws takes the strings %s and session_token")
        :format(tostring(key), table.concat(REQUIRED, ", ")))
    end
  end
  for _, key in ipairs(REQUIRED) do
    if not auth[key] then
      raise(("auth of type aws needs %s, but got nil"):format(key))
    end
  end
end

---@param text string
---@return string
local function encode_anew(text)
  return throng.url_encode((text:gsub("%%(%x%x)", function(hex)
    return string.char(tonumber(hex, 16))
  end)))
end

---S3 takes a path as it is. Other services tidy it, and encode it a second time.
---@param path string
---@param is_s3 boolean
---@return string
local function canonical_path(path, is_s3)
  if is_s3 then
    return (path:gsub("[^/]+", encode_anew))
  end
  local segments = {}
  for segment in path:gmatch("[^/]+") do
    if segment == ".." then
      table.remove(segments)
    elseif segment ~= "." then
      segments[#segments + 1] = throng.url_encode(segment)
    end
  end
  return "/" .. table.concat(segments, "/") .. (#segments > 0 and path:match("/$") or "")
end

---@param query string
---@return string
local function canonical_query(query)
  local fields = {}
  for field in query:gsub("%+", " "):gmatch("[^&]+") do
    local name, value = field:match("([^=]*)=?(.*)")
    -- A NUL sorts before any character, as the end of a name has to.
    fields[#fields + 1] = encode_anew(name) .. "\0" .. encode_anew(value)
  end
  table.sort(fields)
  return (table.concat(fields, "&"):gsub("%z", "="))
end

---@param list string[] Names and values in turn.
---@return table<string, string>
local function read_headers(list)
  local headers = {}
  for i = 1, #list, 2 do
    local name, value = list[i]:lower(), list[i + 1]:gsub("%s+", " "):match("^ ?(.-) ?$")
    if not UNSIGNED[name] then
      headers[name] = headers[name] and headers[name] .. "," .. value or value
    end
  end
  return headers
end

---@param headers table<string, string>
---@return string lines
---@return string names
local function canonical_headers(headers)
  local names, lines = {}, {}
  for name in pairs(headers) do
    names[#names + 1] = name
  end
  table.sort(names)
  for i, name in ipairs(names) do
    lines[i] = name .. ":" .. headers[name] .. "\n"
  end
  return table.concat(lines), table.concat(names, ";")
end

-- One key serves a whole day of requests.
local last_source, last_key

---@param secret string
---@param scope string
---@return string
local function signing_key(secret, scope)
  if last_source ~= secret .. "\n" .. scope then
    last_source, last_key = secret .. "\n" .. scope, "AWS4" .. secret
    for part in scope:gmatch("[^/]+") do
      last_key = throng.hmac("sha256", last_key, part, "raw")
    end
  end
  return last_key
end

---@param auth table
---@param method string
---@param host string
---@param target string The path and query, as they are sent.
---@param given string[] The request's headers.
---@param request lightuserdata
---@return table<string, string> headers To add, unless the request has them.
function aws.sign(auth, method, host, target, given, request)
  check(auth)
  local headers, is_s3 = read_headers(given), auth.service == "s3"
  local payload = headers["x-amz-content-sha256"] or native.hash_body(request):lower()
  local added = {
    ["X-Amz-Date"] = os.date("!%Y%m%dT%H%M%SZ"),
    ["X-Amz-Security-Token"] = auth.session_token,
    ["X-Amz-Content-Sha256"] = is_s3 and payload or nil,
  }
  for name, value in pairs(added) do
    headers[name:lower()] = headers[name:lower()] or value
  end
  headers.host = headers.host or host
  local path, query = target:match("([^?]*)%??(.*)")
  local lines, names = canonical_headers(headers)
  local canonical = table.concat(
    { method, canonical_path(path, is_s3), canonical_query(query), lines, names, payload }, "\n")
  local time = headers["x-amz-date"]
  local scope = ("%s/%s/%s/aws4_request"):format(time:sub(1, 8), auth.region, auth.service)
  local signature = throng.hmac("sha256", signing_key(auth.secret_key, scope),
    table.concat({ "AWS4-HMAC-SHA256", time, scope, throng.sha256(canonical) }, "\n"))
  added.Authorization = ("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s")
    :format(auth.access_key, scope, names, signature)
  return added
end

return aws
