"""The flows of flows.lua that Locust is timed on."""

import itertools
import os
import random
import statistics
import time

from locust import FastHttpUser, events, task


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


class Probe(FastHttpUser):
    """Keeps Locust's own response times after the warm-up, since its percentiles are rounded."""

    insecure = True
    numbers = itertools.count(1)
    latencies: list[float] = []
    measured_from = 0.0

    def on_start(self) -> None:
        self.number = next(self.numbers)
        if self.number == 1:
            Probe.measured_from = time.time() + float(os.environ["WARM_UP"])
            events.request.add_listener(self.record)
            events.quitting.add_listener(self.report)

    def record(self, response_time: float, **_: object) -> None:
        if time.time() > self.measured_from:
            self.latencies.append(response_time)

    def report(self, **_: object) -> None:
        print(f"\np99: {statistics.quantiles(self.latencies, n=100, method='inclusive')[-1]}")

    @task
    def probe(self) -> None:
        if self.number <= int(os.environ["SIZE"]):
            self.client.get(os.environ["ROUTE"])
            time.sleep(random.random() * 0.01)
        else:
            time.sleep((self.number * 0.025 - time.time()) % 0.1)
            finish = time.time() + 0.02
            while time.time() < finish:
                pass
