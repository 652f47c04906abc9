FROM rust:1.100-slim-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends make && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
RUN make build

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin byleave \
    && install -d -o byleave -g byleave -m 700 /data
# The server offers the shim beside it for download.
COPY --from=build /source/target/release/byleave-server /source/target/release/byleave /usr/local/bin/
USER 10001:10001
ENV BYLEAVE_LISTEN=0.0.0.0:8470 BYLEAVE_DATA_DIR=/data
WORKDIR /data
VOLUME /data
EXPOSE 8470
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["curl", "-fsS", "--noproxy", "*", "-o", "/dev/null", "http://127.0.0.1:8470/readyz"]
ENTRYPOINT ["byleave-server"]
