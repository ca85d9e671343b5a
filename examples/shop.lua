-- A small shop under load: three browsers for every buyer.
--
--   throng demo --serve 127.0.0.1:8080 &
--   throng run shop.lua -H http://127.0.0.1:8080 -u 100 -t 30s
local throng = require "throng"

-- Each iteration of a browser is one task, drawn by weight.
throng.user {
  name = "browser",
  weight = 3,
  wait = throng.between(0.1, 0.5),
  tasks = {
    { name = "home", run = function(u)
      u:get("/")
    end },
    { name = "list", weight = 5, tags = { "catalogue" }, run = function(u)
      u:get("/items")
    end },
    { name = "view", weight = 4, tags = { "catalogue" }, run = function(u)
      -- The name puts every item in one row of the results.
      local r = u:get("/items/" .. math.random(100), { name = "/items/:id" })
      r:check(r.body:find("price"), "has a price")
    end },
  },
}

-- Each iteration of a buyer is all of its steps. When one fails, those that depend on it are
-- skipped, except for logout.
throng.user {
  name = "buyer",
  weight = 1,
  wait = throng.between(0.5, 1),
  steps = {
    { name = "login", run = function(u)
      local r = u:post("/login", { json = { name = "buyer" .. u.id, password = "secret" } })
      u.headers.Authorization = "Bearer " .. r:json().token
    end },
    { name = "cart", depends_on = { "login" }, run = function(u)
      u.vars.cart = u:post("/carts"):json().id
    end },
    { name = "add", depends_on = { "cart" }, run = function(u)
      local path = "/carts/" .. u.vars.cart .. "/items"
      u:post(path, { name = "/carts/:id/items", json = { item = math.random(100) } })
    end },
    { name = "pay", depends_on = { "add" }, run = function(u)
      u:post("/pay", { json = { cart = u.vars.cart } })
    end },
    { name = "logout", depends_on = { "pay" }, always_run = true, run = function(u)
      u:post("/logout")
    end },
  },
}

throng.threshold { "failure_rate < 1%" }
throng.threshold { "p95 < 1s" }
