// The flows of flows.lua, each in k6's fastest way.
/* global __ENV, __VU */
import { check, group, sleep } from "k6";
import { SharedArray } from "k6/data";
import exec from "k6/execution";
import csv from "k6/experimental/csv";
import fs from "k6/experimental/fs";
import http from "k6/http";
import { Trend } from "k6/metrics";
import grpc from "k6/net/grpc";
import ws from "k6/ws";

const host = __ENV.HOST;
const url = host + __ENV.ROUTE;
const size = Number(__ENV.SIZE ?? 1);
const json = { "Content-Type": "application/json" };
const isOk = { "status is 200": (r) => r.status === 200 };
const text = { responseType: "text" };
const binary = { responseType: "binary" };
const item = { tags: { name: "/items/:id" } };

export const options = {
  discardResponseBodies: __ENV.FLOW !== "shop",
  noCookiesReset: true,
  batch: size,
  batchPerHost: size,
  ...(__ENV.FLOW === "probe" && { summaryTrendStats: ["p(99)"] }),
};

const randomId = () => 1 + Math.floor(Math.random() * 1000);
const pick = (list) => list[Math.floor(Math.random() * list.length)];
const posting = (body) => () => http.post(url, body);

function readFields() {
  const lines = open(__ENV.FILE).trim().split("\n");
  return Object.fromEntries(lines.map((line) => line.split("=")));
}

function readAccounts() {
  const lines = open(__ENV.FILE).trim().split("\n").slice(1);
  return lines.map((line) => {
    const [plain, address] = line.split('"');
    const [user, email, code] = plain.split(",");
    return { user, email, code, address };
  });
}

const flows = {
  items() {
    const names = Array.from({ length: size }, (_, i) => ({ tags: { name: `/items/:id ${i}` } }));
    return () => {
      const id = randomId();
      check(http.get(`${host}/items/${id}`, names[id % size]), isOk);
    };
  },

  shop: () => () => {
    const account = JSON.stringify({ user: `user${__VU}`, password: "secret" });
    const login = http.post(`${host}/login`, account, { headers: json });
    const headers = { Authorization: `Bearer ${login.json().token}` };
    const id = pick(http.get(`${host}/shop/items`, { headers }).json().items).id;
    const tags = { name: "/shop/items/:id" };
    const one = http.get(`${host}/shop/items/${id}`, { headers, tags });
    check(one, { "has a price": (r) => r.json().price > 0 });
    const order = JSON.stringify({ item: id, count: 1 });
    const cart = http.post(`${host}/shop/cart`, order, { headers: { ...headers, ...json } });
    check(cart, { "is in the cart": (r) => r.json().ok });
  },

  fetch: () => () => http.get(url),

  read: () => () =>
    check(http.get(url, binary), { "is whole": (r) => r.body.byteLength === size * 1000 }),

  regex() {
    const token = /name="csrf" value="([0-9a-f]+)"/;
    return () => check(http.get(url, text), { "has a token": (r) => token.exec(r.body)[1] });
  },

  select: () => () =>
    check(http.get(url, text), {
      "has a token": (r) => r.html("form input[name=csrf]").attr("value").length === 32,
    }),

  field: () => () =>
    check(http.get(url, binary), { "has the first item": (r) => r.json("items.0.id") === 1 }),

  walk: () => () => {
    const { items } = http.get(url, binary).json();
    let sum = 0;
    for (let i = 0, count = items.length; i < count; i++) sum += items[i].price;
    check(sum, { "has items": () => sum > 0 });
  },

  encode() {
    const catalog = JSON.parse(open(__ENV.FILE));
    return () => http.post(url, JSON.stringify(catalog), { headers: json });
  },

  upload: () => posting(open(__ENV.FILE, "b")),

  form: () => posting(readFields()),

  multipart: () =>
    posting({ title: "Holiday", album: "7", photo: http.file(open(__ENV.FILE, "b"), __ENV.FILE) }),

  headers() {
    const params = { headers: readFields() };
    return () => http.get(url, params);
  },

  cookies() {
    const [set, need] = ["set", "need"].map((verb) => `${host}/cookies/${verb}/${size}`);
    return () => {
      http.get(set);
      http.get(need);
    };
  },

  urls() {
    const query = "?" + "tag=a%20b&".repeat(size / 10);
    return () => check(http.get(`${host}/items/${randomId()}${query}`, item), isOk);
  },

  batch: () => () => {
    const requests = [];
    for (let i = 0; i < size; i++) {
      requests.push(["GET", `${host}/items/${randomId()}`, null, item]);
    }
    for (const reply of http.batch(requests)) check(reply, isOk);
  },

  // A group is timed under its name, as a step is.
  steps() {
    const names = Array.from({ length: size }, (_, i) => `step ${i + 1}`);
    const step = flows.fetch();
    return () => names.forEach((name) => group(name, step));
  },

  // Only loads the file. The CSV module is the fastest way to, but runs again for each user.
  async load() {
    await csv.parse(await fs.open(__ENV.FILE), { asObjects: true });
  },

  data() {
    const accounts = new SharedArray("accounts", readAccounts);
    return () => http.post(url, JSON.stringify(pick(accounts)), { headers: json });
  },

  websocket: () => () => {
    const sent = "x".repeat(64);
    ws.connect(url, (socket) => {
      socket.on("open", () => socket.send(sent));
      socket.on("message", (data) => {
        check(data, { "is the echo": () => data === sent });
        socket.send(sent);
      });
    });
  },

  grpc() {
    const client = new grpc.Client();
    client.load([], "items.proto");
    let connected = false;
    return () => {
      connected ||= client.connect(host.replace("http://", ""), { plaintext: true });
      const reply = client.invoke("bench.Items/Echo", { id: 1, name: "Item 1", price: 1.5 });
      check(reply, { "is the echo": (r) => r.message.id === 1 });
    };
  },

  // k6 has no warm-up, so its own http_req_duration is copied into a trend once that is over.
  probe() {
    const latency = new Trend("latency", true);
    return () => {
      if (__VU <= size) {
        const { duration } = http.get(url).timings;
        if (Date.now() - exec.scenario.startTime > 1000 * __ENV.WARM_UP) latency.add(duration);
        sleep(Math.random() * 0.01);
      } else {
        sleep((100 - ((Date.now() - __VU * 25) % 100)) / 1000);
        const finish = Date.now() + 20;
        while (Date.now() < finish);
      }
    };
  },
};

const flow = await flows[__ENV.FLOW]();

export default function () {
  flow();
}

export function handleSummary({ metrics }) {
  // Of http_req_failed, "passes" are the requests that did fail.
  const failures =
    (metrics.http_req_failed?.values.passes ?? 0) + (metrics.checks?.values.fails ?? 0);
  const p99 = metrics.latency ? `p99: ${metrics.latency.values["p(99)"]}\n` : "";
  return { stdout: `\nfailures: ${failures}\n${p99}` };
}
