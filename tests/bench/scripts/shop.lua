-- A JSON login, its cookie and token on later requests, and every reply parsed.
local throng = require "throng"

throng.user {
  name = "shopper",
  tasks = {
    function(u)
      local login = u:post("/login", { json = { user = "user" .. u.id, password = "secret" } })
      u.headers.Authorization = "Bearer " .. login:json().token
      local items = u:get("/shop/items"):json().items
      local id = items[math.random(#items)].id
      local item = u:get("/shop/items/" .. id, { name = "/shop/items/:id" })
      item:check(item:json().price > 0, "has a price")
      local cart = u:post("/shop/cart", { json = { item = id, count = 1 } })
      cart:check(cart:json().ok, "is in the cart")
    end,
  },
}
