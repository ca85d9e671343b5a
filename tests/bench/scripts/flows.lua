-- Each flow prepares what it needs and returns a task. The environment picks one: see tools.py.
local throng = require "throng"
local env = throng.env
local route, size = env.ROUTE, tonumber(env.SIZE or 1)

local class = {
  name = env.FLOW,
  wait = tonumber(env.WAIT),
  http = {
    version = env.VERSION,
    ca_file = "ca.pem",
    keep_alive = not env.CLOSE,
    connections = tonumber(env.POOL),
  },
}

local function read_fields()
  local fields = {}
  for name, value in throng.file(env.FILE):gmatch("([^=\n]+)=([^\n]+)") do
    fields[name] = value
  end
  return fields
end

local function posting(options)
  return function(u) u:post(route, options) end
end

local flows = {}

-- Builds each URL and checks the status.
function flows.items()
  local names = {}
  for i = 1, size do
    names[i] = "/items/:id " .. i
  end
  return function(u)
    local id = math.random(1000)
    local r = u:get("/items/" .. id, { name = names[id % size + 1] })
    r:check(r.status == 200, "status is 200")
  end
end

-- A JSON login, its cookie and token on later requests, and every reply parsed.
function flows.shop()
  return function(u)
    local login = u:post("/login", { json = { user = "user" .. u.id, password = "secret" } })
    u.headers.Authorization = "Bearer " .. login:json().token
    local items = u:get("/shop/items"):json().items
    local id = items[math.random(#items)].id
    local item = u:get("/shop/items/" .. id, { name = "/shop/items/:id" })
    item:check(item:json().price > 0, "has a price")
    local cart = u:post("/shop/cart", { json = { item = id, count = 1 } })
    cart:check(cart:json().ok, "is in the cart")
  end
end

function flows.fetch()
  return function(u) u:get(route) end
end

function flows.read()
  return function(u)
    local r = u:get(route)
    r:check(#r.body == size * 1000, "is whole")
  end
end

function flows.regex()
  return function(u)
    local r = u:get(route)
    r:check(r:match('name="csrf" value="([0-9a-f]+)"'), "has a token")
  end
end

function flows.select()
  return function(u)
    local r = u:get(route)
    r:check(#r:select("form input[name=csrf]")[1].attrs.value == 32, "has a token")
  end
end

function flows.field()
  return function(u)
    local r = u:get(route)
    r:check(r:json("items", 1, "id") == 1, "has the first item")
  end
end

function flows.walk()
  return function(u)
    local r = u:get(route)
    local sum = 0
    for _, item in ipairs(r:json().items) do
      sum = sum + item.price
    end
    r:check(sum > 0, "has items")
  end
end

function flows.encode()
  return posting { json = throng.json.decode(throng.file(env.FILE)) }
end

function flows.upload()
  return posting { body = throng.file(env.FILE) }
end

function flows.form()
  return posting { form = read_fields() }
end

function flows.multipart()
  return posting { multipart = { title = "Holiday", album = "7", photo = throng.file(env.FILE) } }
end

function flows.headers()
  local options = { headers = read_fields() }
  return function(u) u:get(route, options) end
end

function flows.cookies()
  local set, need = "/cookies/set/" .. size, "/cookies/need/" .. size
  return function(u)
    u:get(set)
    u:get(need)
  end
end

function flows.urls()
  local items, query = env.HOST .. "/items/", "?" .. ("tag=a%20b&"):rep(size / 10)
  return function(u)
    local r = u:get(items .. math.random(1000) .. query, { name = "/items/:id" })
    r:check(r.status == 200, "status is 200")
  end
end

function flows.batch()
  return function(u)
    local requests = {}
    for i = 1, size do
      requests[i] = { "/items/" .. math.random(1000), name = "/items/:id" }
    end
    for _, r in ipairs(u:batch(requests)) do
      r:check(r.status == 200, "status is 200")
    end
  end
end

function flows.steps()
  class.steps = {}
  for i = 1, size do
    local previous = i > 1 and { "step " .. i - 1 } or nil
    class.steps[i] = { name = "step " .. i, depends_on = previous, run = flows.fetch() }
  end
end

function flows.data()
  local accounts = throng.csv(env.FILE, { mode = "random" })
  return function(u) u:post(route, { json = accounts:next(u) }) end
end

function flows.websocket()
  local text = ("x"):rep(64)
  return function(u)
    local ws = u:websocket(route)
    while true do
      ws:send(text)
      ws:check(ws:receive().data == text, "is the echo")
    end
  end
end

function flows.idle()
  return function(u) u.socket = u:websocket(route) end
end

function flows.grpc()
  local api = throng.proto("items.proto")
  return function(u)
    local r = u:grpc(api, "bench.Items/Echo", { id = 1, name = "Item 1", price = 1.5 })
    r:check(r.message.id == 1, "is the echo")
  end
end

-- The first users make requests. Four more take turns to compute, each for 20 ms in every 100.
function flows.probe()
  return function(u)
    if u.id <= size then
      u:get(route)
      u:sleep(math.random() * 0.01)
    else
      u:sleep((u.id * 0.025 - throng.now()) % 0.1)
      local finish = throng.now() + 0.02
      repeat until throng.now() >= finish
    end
  end
end

local task = flows[env.FLOW]()
class.tasks = task and { task }
throng.user(class)
