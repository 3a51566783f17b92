# memflow's worker, as a container of its own. docs/docker.md says how to run it.
FROM python:3.13-slim

COPY . /src
RUN python -m venv /opt/memflow \
    && /opt/memflow/bin/pip install --no-cache-dir -c /src/.ci/constraints.txt '/src[postgres]' \
    && useradd --uid 10000 --create-home --home-dir /opt/data memflow

# The user and the paths are those of Hermes' image, so that the two can share one volume.
ENV PATH=/opt/memflow/bin:$PATH HOME=/opt/data HERMES_HOME=/opt/data
USER 10000
VOLUME /opt/data
ENTRYPOINT ["memflow"]
CMD ["worker"]
