-- JSON Web Tokens, signed as RFC 7518 describes.
local throng, raise, native = ...

local jwt = {}

local MAX_KEYS = 1000
local CURVE_BITS = { ["256"] = 256, ["384"] = 384, ["512"] = 521 }

-- Reading a key takes far longer than signing with it.
local keys, key_count = {}, 0

---@param pem string
---@return table
local function find_key(pem)
  if not keys[pem] then
    if key_count == MAX_KEYS then
      keys, key_count = {}, 0
    end
    local key, kind, bits = native.read_key(pem)
    keys[pem], key_count = { key = key, kind = kind, bits = bits }, key_count + 1
  end
  return keys[pem]
end

---The two integers of a DER signature, side by side and `size` bytes each.
---@param der string
---@param size integer
---@return string
local function join_integers(der, size)
  local at, joined = der:byte(2) > 0x80 and 4 or 3, ""
  for _ = 1, 2 do
    local length = der:byte(at + 1)
    joined = joined .. (("\0"):rep(size) .. der:sub(at + 2, at + 1 + length)):sub(-size)
    at = at + 2 + length
  end
  return joined
end

---@param family string
---@param size string
---@param key string
---@param data string
---@return string
local function sign(family, size, key, data)
  if family == "HS" then
    if key:find("^%s*%-%-%-%-%-BEGIN ") then
      raise("throng.jwt: HS" .. size .. " takes a secret; for a PEM key, give RS256 or ES256")
    end
    return throng.hmac("sha" .. size, key, data, "raw")
  end
  local found = find_key(key)
  local fits = family == "RS" and found.kind == "RSA"
    or family == "ES" and found.kind == "EC" and found.bits == CURVE_BITS[size]
  local signature = fits and native.sign(found.key, "sha" .. size, data)
  if not signature then
    local kind = family == "RS" and "RSA" or "P-" .. CURVE_BITS[size]
    raise(("throng.jwt: %s takes an unencrypted private %s key in PEM")
      :format(family .. size, kind))
  end
  return family == "ES" and join_integers(signature, math.ceil(found.bits / 8)) or signature
end

---@param claims table
---@param key string
---@param algorithm? string
---@param header? table
---@return string
function jwt.encode(claims, key, algorithm, header)
  algorithm = algorithm or "HS256"
  local family, size = tostring(algorithm):match("^([HRE]S)(%d+)$")
  if not CURVE_BITS[size] then
    raise("throng.jwt: the algorithm must be HS, RS or ES with 256, 384 or 512, such as RS256")
  elseif type(claims) ~= "table" or type(header or {}) ~= "table" then
    raise("throng.jwt: the claims and any header must be tables, got " .. type(claims))
  elseif type(key) ~= "string" then
    raise("throng.jwt: the key must be a string, got " .. type(key))
  end
  local fields = { typ = "JWT" }
  for name, value in pairs(header or {}) do
    fields[name] = value
  end
  fields.alg = algorithm
  local encode = throng.base64url_encode
  local data = encode(throng.json.encode(fields)) .. "." .. encode(throng.json.encode(claims))
  return data .. "." .. encode(sign(family, size, key, data))
end

return jwt
