FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package coracle-cli

FROM debian:bookworm-slim
RUN useradd --system --uid 10001 coracle && install -d -o coracle -m 700 /data
# Webhooks that have a URL and no caBundle are verified against these.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/coracle /usr/local/bin/
USER coracle
VOLUME /data
EXPOSE 6443
ENTRYPOINT ["coracle"]
# A published port cannot reach the container's own loopback.
CMD ["up", "--bind-address=0.0.0.0", "--data-dir=/data"]
