-- gRPC against etcd: each user writes a key, reads it back, and hears of the change on a watch.
--
--   etcd --data-dir "$(mktemp -d)" &
--   throng run etcd.lua -H http://127.0.0.1:2379 -u 10 -t 30s
local throng = require "throng"

local api = throng.proto("etcd.proto")

local function start_watching(u)
  u.vars.key = "throng-example/" .. u.id
  u.vars.watch = u:grpc_stream(api, "etcdserverpb.Watch/Watch")
  local answer = u.vars.watch:call({ create_request = { key = u.vars.key } }, { name = "watch" })
  answer:check(answer.ok and answer.message.created, "the watch is created")
end

local function change(u)
  local key, value = u.vars.key, throng.uuid()
  if not u:grpc(api, "etcdserverpb.KV/Put", { key = key, value = value }).ok then return end

  local r = u:grpc(api, "etcdserverpb.KV/Range", { key = key })
  r:check(r:json("kvs", 1, "value") == value, "reads what it wrote")

  local m = u.vars.watch:receive()
  u.vars.watch:check(m and m:json("events", 1, "kv", "value") == value, "hears of the change")
end

throng.user { name = "client", on_start = start_watching, tasks = { change } }
