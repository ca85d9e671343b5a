"""The same work as items.lua and shop.lua, for Locust."""

import random

from locust import FastHttpUser, task


class Items(FastHttpUser):
    @task
    def read(self) -> None:
        # Locust fails a request with a bad status by itself.
        self.client.get(f"/items/{random.randint(1, 1000)}", name="/items/:id")


class Shop(FastHttpUser):
    @task
    def shop(self) -> None:
        login = self.client.post("/login", json={"user": f"user{id(self)}", "password": "secret"})
        headers = {"Authorization": f"Bearer {login.json()['token']}"}
        items = self.client.get("/shop/items", headers=headers).json()["items"]
        chosen = random.choice(items)["id"]
        item = self.client.get(f"/shop/items/{chosen}", headers=headers, name="/shop/items/:id")
        assert item.json()["price"] > 0
        cart = self.client.post("/shop/cart", headers=headers, json={"item": chosen, "count": 1})
        assert cart.json()["ok"]
