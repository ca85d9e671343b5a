-- Steps with dependencies. `throng check` shows their order, and which are independent.
--
--   throng check steps.lua
--   throng run steps.lua -H http://127.0.0.1:8080 -u 2 --iterations 10
local throng = require "throng"

local function add_item(item)
  return function(u)
    u:post("/carts/" .. u.vars.cart .. "/items",
           { name = "/carts/:id/items", json = { item = item } })
  end
end

throng.user {
  name = "buyer",
  parallel = true, -- every step that is ready runs at once, as a browser's requests do
  steps = {
    { name = "login", priority = -1, run = function(u)
      local r = u:post("/login", { form = { name = "buyer" .. u.id } })
      u.headers.Authorization = "Bearer " .. r:json().token
    end },
    { name = "cart", depends_on = { "login" }, run = function(u)
      u.vars.cart = u:post("/carts"):json().id
    end },
    { name = "add book", groups = { "fill.books" }, depends_on = { "cart" }, run = add_item(1) },
    { name = "add lamp", groups = { "fill.home" }, depends_on = { "cart" }, run = add_item(2) },
    -- A pattern must match the whole name of a group.
    { name = "pay", depends_on_groups = { "fill\\..*" }, run = function(u)
      u:post("/pay", { json = { cart = u.vars.cart } })
    end },
    -- Runs even when an earlier step failed and "pay" was skipped.
    { name = "logout", depends_on = { "pay" }, always_run = true, run = function(u)
      u:post("/logout")
    end },
    -- Tied to no other step.
    { name = "home", run = function(u)
      u:get("/")
    end },
  },
}
