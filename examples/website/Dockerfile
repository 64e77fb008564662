# Not Alpine: Temporal's native worker needs glibc.
FROM node:24-trixie-slim AS build
WORKDIR /app
# A package that was installed from a tarball in this folder needs that tarball here too.
COPY package.json package-lock.json *.tgz ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund
COPY . ./
RUN node main.ts prebuild workflow-bundle.js
# Temporal's worker trusts only the system's root certificates, of which the slim image has none.
RUN node -p "tls.rootCertificates.join(os.EOL)" > ca-certificates.crt

FROM node:24-trixie-slim
WORKDIR /app
COPY --from=build /app/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /app ./
ENV NODE_ENV=production
ENV STEWARD_WORKFLOW_BUNDLE=/app/workflow-bundle.js
# These two settings, and the V8 flags below, keep the process within the memory that `manifests` requests.
ENV MALLOC_ARENA_MAX=2
ENV MALLOC_MMAP_THRESHOLD_=131072
# A number, so that the kubelet can tell that it is not root.
USER 1000:1000
ENTRYPOINT ["node", "--heap-growing-percent=30", "--max-semi-space-size=4", "/app/main.ts"]
CMD ["--help"]
