-- Test data, a module and a file. The master sends them all to the workers.
--
--   throng run data.lua -H http://127.0.0.1:8080 -u 4
local throng = require "throng"
local session = require "lib.session"

local accounts = throng.csv("data/accounts.csv", { mode = "per_user" }) -- one for each user
local items = throng.csv("data/items.csv", { mode = "random" })
local quantities = throng.csv("data/quantities.csv", { columns = { "amount" } }) -- in a cycle
-- Each coupon is used once in the whole cluster, and users stop when none is left.
local coupons = throng.csv("data/coupons.csv", { mode = "once", when_empty = "stop_user" })
local gift_note = throng.file("data/gift_note.txt")

throng.user {
  name = "buyer",
  on_start = function(u)
    session.login(u, accounts:next(u))
  end,
  on_stop = session.logout,
  tasks = { function(u)
    local coupon = coupons:next(u)
    local cart = u:post("/carts"):json().id
    u:post("/carts/" .. cart .. "/items", {
      name = "/carts/:id/items",
      json = { item = tonumber(items:next(u).id), quantity = tonumber(quantities:next(u).amount) },
    })
    u:post("/pay", { json = { cart = cart, coupon = coupon.code, note = gift_note } })
  end },
}
