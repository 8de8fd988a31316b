# The bundle on Node rather than the binary, since most stdio servers want node and npx.
FROM node:24.16.0-bookworm AS build
WORKDIR /source
COPY . .
RUN npm ci && npm pack && npm install --global --prefix /opt/sablegw ./sablegw-*.tgz

FROM node:24.16.0-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /data
COPY --from=build /opt/sablegw /opt/sablegw
ENV PATH=/opt/sablegw/bin:$PATH SABLE_HOME=/data
USER node
WORKDIR /home/node
VOLUME /data
EXPOSE 8787
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:8787/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
# tini collects the processes that stdio servers leave behind.
ENTRYPOINT ["tini", "--", "sablegw"]
CMD ["serve", "--host", "0.0.0.0"]
