-- The flows of flows.lua that wrk can do. Unless one defines `request`, wrk formats it only once.
-- luacheck: globals request response wrk
local size = tonumber(os.getenv("SIZE"))

local function read_file()
  return assert(io.open(os.getenv("FILE"), "rb")):read("*a")
end

local function each_field()
  return read_file():gmatch("([^=\n]+)=([^\n]+)")
end

local function post(body, content_type)
  wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", body, content_type
end

local function get_items(query)
  function request()
    return wrk.format("GET", "/items/" .. math.random(1000) .. query)
  end
  function response(status)
    assert(status == 200)
  end
end

local flows = {}

function flows.fetch() end

function flows.items()
  get_items("")
end

function flows.urls()
  get_items("?" .. ("tag=a%20b&"):rep(size / 10))
end

function flows.read()
  function response(_, _, body)
    assert(#body == size * 1000)
  end
end

function flows.upload()
  post(read_file())
end

function flows.form()
  local fields = {}
  for name, value in each_field() do
    fields[#fields + 1] = name .. "=" .. value:gsub(" ", "%%20")
  end
  post(table.concat(fields, "&"), "application/x-www-form-urlencoded")
end

function flows.multipart()
  local boundary = "0123456789abcdef0123456789abcdef"
  local function part(name, more, value)
    return ('--%s\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n')
      :format(boundary, name, more) .. value .. "\r\n"
  end
  local file = '; filename="photo.bin"\r\nContent-Type: application/octet-stream'
  post(part("title", "", "Holiday") .. part("album", "", "7") .. part("photo", file, read_file())
    .. "--" .. boundary .. "--\r\n", "multipart/form-data; boundary=" .. boundary)
end

function flows.headers()
  for name, value in each_field() do
    wrk.headers[name] = value
  end
end

if os.getenv("CLOSE") then
  wrk.headers.Connection = "close"
end
flows[os.getenv("FLOW")]()
