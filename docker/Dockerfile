# From the repository's root: docker build -f docker/Dockerfile -t moodwire .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# The processors that the kernels are compiled for. By default, any x86-64 with AVX2, or any Arm.
ARG CPU=""
# The detector of languages has no wheel for Linux on Arm. The compiler stays in this stage.
RUN [ "$(uname -m)" = x86_64 ] || (apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev)
COPY . /source
RUN CPU="${CPU}" sh /source/docker/install.sh /opt/moodwire

FROM ${BASE}
COPY --from=build /opt/moodwire /opt/moodwire
ENV MOODWIRE_HTTP_HOST=0.0.0.0 MOODWIRE_DATA_DIR=/tmp/moodwire
USER 10001:10001
EXPOSE 6066
ENTRYPOINT ["/opt/moodwire/entrypoint.sh"]
CMD ["moodwire", "worker"]
