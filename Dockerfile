# The last stage is the production image. compose.yaml also builds `control-plane`.
ARG PYTHON_IMAGE=docker.io/library/python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS dependencies
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/trimtab/bin:$PATH
WORKDIR /source
COPY pyproject.toml constraints.txt ./
# With an empty project, so that a change of code does not download everything again.
RUN python -m venv /opt/trimtab \
    && touch README.md LICENSE beat_schedule.py \
    && /opt/trimtab/bin/pip install --constraint constraints.txt '.[all]'

FROM dependencies AS build
COPY . .
# py-rattler only downloads the sandbox's programs. pip stays, for images that build on this one.
RUN pip install --no-deps --force-reinstall . \
    && pip uninstall --yes py-rattler setuptools

FROM ${PYTHON_IMAGE} AS runtime
# The base image has no bytecode, and on a read-only file system every start would compile afresh.
# A new volume takes the owner of the folder that it is mounted on.
RUN python -m compileall -q -x '/(site-packages|tests?)/' \
        "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && groupadd --gid 65532 trimtab \
    && useradd --uid 65532 --gid 65532 --home-dir /tmp --no-create-home --no-log-init trimtab \
    && install -d -o trimtab -g trimtab -m 700 \
        /compose/settings /compose/cluster /compose/state /compose/files
COPY --from=build /opt/trimtab /opt/trimtab
ENV PATH=/opt/trimtab/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
USER 65532:65532
ENTRYPOINT ["trimtab"]
CMD ["--help"]

# These programs can be fetched only for amd64.
FROM dependencies AS programs
COPY trimtab/errors.py trimtab/
COPY trimtab/sandbox/programs.py trimtab/sandbox/download.py trimtab/sandbox/
RUN python -c 'from trimtab.sandbox.programs import find_programs; find_programs()'

FROM runtime AS control-plane
COPY --from=programs /root/.cache/trimtab/sandbox /opt/control-plane
ENV PATH=$PATH:/opt/control-plane/bin

FROM runtime
