# A Pawl worker. Its commands have only the toolchains of this image: add yours in an image built FROM it.
FROM node:20.20.2-bookworm-slim AS node

FROM node AS build
WORKDIR /opt/pawl
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.js && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates git openssh-client socat util-linux \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node /var/lib/pawl /run/pawl-lock
COPY --from=build /opt/pawl /opt/pawl
ENV PAWL_HOME=/var/lib/pawl PAWL_LOCK_DIR=/run/pawl-lock
USER node
ENTRYPOINT ["node", "/opt/pawl/bin/pawl.js"]
CMD ["worker"]
