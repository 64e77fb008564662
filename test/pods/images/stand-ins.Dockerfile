# These stand in for images that a machine with a route out would pull.

# node:24-trixie-slim. The folder has Debian's minimal system, with the tests' own Node and npm.
FROM scratch AS node
COPY node/ /
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# conda-forge's OpenSSL looks for its configuration where it was installed, which may be under /root.
RUN useradd --create-home --uid 1000 node && chmod 755 /root

# temporalio/temporal.
FROM node AS temporal
COPY temporal /usr/local/bin/
USER 1000
ENTRYPOINT ["temporal"]

FROM scratch AS busybox
COPY busybox /bin/
RUN ["/bin/busybox", "--install", "-s", "/bin"]
STOPSIGNAL SIGKILL

# The process that holds a pod's namespaces, and the app of the Cloud Foundry example.
FROM busybox AS pause
ENTRYPOINT ["sleep", "inf"]

# The operator of the ClusterExtension example. The file outlives the container, so the pod goes on crashing.
FROM busybox AS operator
ENTRYPOINT ["sh", "-c", "until [ -e /dev/shm/broken ]; do sleep 1; done; exit 1"]

# The web server of the project that `steward init` writes.
FROM busybox AS nginx
ENTRYPOINT ["httpd", "-f", "-h", "/usr/share/nginx/html"]
