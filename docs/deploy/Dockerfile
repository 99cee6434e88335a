# From the top of the checkout: docker build -f docs/deploy/Dockerfile -t graft .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --profile dist

# Node and npm are only for tools that use packages.
FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data --no-create-home graft \
    && install -d -o graft -g graft -m 0700 /data
COPY --from=build /source/target/dist/graft /usr/local/bin/graft

USER 10001
WORKDIR /data
ENV GRAFT_DATA_DIR=/data GRAFT_LISTEN=0.0.0.0:3000
VOLUME /data
EXPOSE 3000
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:3000/api/ready').then((reply) => process.exit(reply.ok ? 0 : 1))"]
# tini reaps what an install leaves, and passes SIGTERM to the server alone.
ENTRYPOINT ["tini", "--", "graft"]
CMD ["serve"]
