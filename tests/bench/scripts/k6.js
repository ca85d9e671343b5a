// The same work as items.lua and shop.lua, for k6.
/* global __ENV, __VU */
import { check } from "k6";
import http from "k6/http";

const host = __ENV.HOST;

function items() {
  const id = 1 + Math.floor(Math.random() * 1000);
  const reply = http.get(`${host}/items/${id}`, { tags: { name: "/items/:id" } });
  check(reply, { "status is 200": (r) => r.status === 200 });
}

function shop() {
  const json = { "Content-Type": "application/json" };
  const account = JSON.stringify({ user: `user${__VU}`, password: "secret" });
  const login = http.post(`${host}/login`, account, { headers: json });
  const headers = { Authorization: `Bearer ${login.json().token}` };
  const list = http.get(`${host}/shop/items`, { headers }).json().items;
  const id = list[Math.floor(Math.random() * list.length)].id;
  const item = http.get(`${host}/shop/items/${id}`, { headers, tags: { name: "/shop/items/:id" } });
  check(item, { "has a price": (r) => r.json().price > 0 });
  const order = JSON.stringify({ item: id, count: 1 });
  const cart = http.post(`${host}/shop/cart`, order, { headers: { ...headers, ...json } });
  check(cart, { "is in the cart": (r) => r.json().ok });
}

export default __ENV.FLOW === "shop" ? shop : items;
