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
# A number, so that the kubelet can tell that it is not root.
USER 1000:1000
ENTRYPOINT ["node", "/app/main.ts"]
CMD ["--help"]
