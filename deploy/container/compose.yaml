# A master and any number of workers, driven from the host:
#   export THRONG_TOKEN=$(throng token)
#   docker compose -f deploy/container/compose.yaml up --detach --scale worker=8
#   throng ctl start shop.lua -H http://service:8080 -u 1000 -t 5m --wait
name: throng

x-throng: &throng
  image: throng
  environment:
    THRONG_TOKEN: ${THRONG_TOKEN:?set it to the output of throng token}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  ulimits:
    nofile: 524288

services:
  master:
    <<: *throng
    build:
      context: ../..
      dockerfile: deploy/container/Dockerfile
    command: [master, --web, "*:8089"]
    volumes: ["state:/var/lib/throng"]
    ports:
      - 127.0.0.1:5557:5557
      - 127.0.0.1:8089:8089
    healthcheck:
      test: [CMD, throng, ctl, status]
      interval: 10s

  worker:
    <<: *throng
    # The image is the one that the master's service builds.
    pull_policy: never
    command: [worker, --master, master]
    depends_on: [master]
    restart: on-failure:5
    scale: 2

volumes:
  state:
