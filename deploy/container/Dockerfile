# From the top of the checkout: docker build -f deploy/container/Dockerfile -t throng .
ARG BASE=debian:12-slim

FROM $BASE AS build
WORKDIR /src
COPY scripts scripts
RUN scripts/setup.sh build deb
COPY . .
RUN make deb

FROM $BASE
COPY --from=build /src/build/throng_*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/throng_*.deb \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* /tmp/throng_*.deb \
    && useradd --uid 10001 --create-home throng \
    && install -d -o throng -g throng -m 700 /var/lib/throng
# A master keeps its runs in /var/lib/throng/runs; mount a volume at /var/lib/throng.
ENV XDG_STATE_HOME=/var/lib
USER 10001
WORKDIR /home/throng
EXPOSE 5557 8089
ENTRYPOINT ["throng"]
CMD ["--help"]
