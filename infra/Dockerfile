# From the repository's root: docker build -f infra/Dockerfile -t kube-steward:0.1.0 .
# The tests run these steps without Docker, so a RUN keeps to its working folder.

FROM scratch AS helm-amd64
ADD --checksum=sha256:c306b46f719b0a4da32d0f78ee21bf90ce8d602f15b22ab753f0674d1670a7f3 \
    https://get.helm.sh/helm-v4.2.4-linux-amd64.tar.gz /helm.tar.gz

FROM scratch AS helm-arm64
ADD --checksum=sha256:564de2191b881e9f71b5606b25345821ea1682f06ab90499d3ab22b530176da1 \
    https://get.helm.sh/helm-v4.2.4-linux-arm64.tar.gz /helm.tar.gz

FROM helm-${TARGETARCH} AS helm

# Not Alpine: Temporal's native worker needs glibc.
FROM node:24-trixie-slim AS build
ARG TARGETARCH
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . ./
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund
COPY --from=helm /helm.tar.gz ./
RUN mkdir bin \
    && tar -xf helm.tar.gz -C bin --no-same-owner --strip-components=1 linux-${TARGETARCH}/helm \
    && ln -s ../dist/cli/steward.js bin/steward
# That worker also trusts only the system's roots, of which the slim image has none.
RUN node -p "tls.rootCertificates.join(os.EOL)" > ca-certificates.crt
RUN node infra/image/prune.ts && node infra/image/check.ts node_modules bin dist

FROM node:24-trixie-slim
WORKDIR /app
COPY --from=build /app/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/bin bin
COPY --from=build /app/package.json ./
COPY --from=build /app/dist dist
ENV PATH=/app/bin:$PATH
ENV NODE_ENV=production
# Without these, glibc keeps what each thread has freed. See docs/performance.md.
ENV MALLOC_ARENA_MAX=2
ENV MALLOC_MMAP_THRESHOLD_=131072
# A number, so that the kubelet can tell that it is not root.
USER 1000:1000
# These V8 flags trade more frequent garbage collection for less resident memory. See docs/performance.md.
ENTRYPOINT ["node", "--heap-growing-percent=30", "--max-semi-space-size=4", "/app/bin/steward"]
CMD ["--help"]
