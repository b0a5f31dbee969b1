#!/bin/sh
# isolated.sh COMMAND...: run it against a Docker engine that has no route out and pulls nothing.
#
# For a Debian machine that can install packages but not pull images. It needs root, dockerd,
# debootstrap and the compose plugin. The two base images are stand-ins under their real names,
# which hold everything that the build would download. They are kept in build/stand-ins.
set -eu
cd "$(dirname "$0")/../.."
python=${VENV:-.venv}/bin/python
kept=$PWD/build/stand-ins

if [ "$1" != --inside ]; then
    mkdir -p "$kept"
    if [ ! -d "$kept/debian" ]; then
        rm -rf "$kept/draft"
        debootstrap --variant=minbase --include=python3,python3-venv bookworm "$kept/draft"
        # Like the official image, it has a `python` and no bytecode.
        ln -s /usr/bin/python3 "$kept/draft/usr/local/bin/python"
        find "$kept/draft" -name '*.pyc' -delete -o -name '*.deb' -delete
        mv "$kept/draft" "$kept/debian"
    fi
    # redis needs async-timeout on Debian's Python, which is older than the official image's.
    "$python" -m pip download --quiet --dest "$kept/wheels" --constraint constraints.txt \
        --only-binary :all: --python-version 3.11 '.[all]' hatchling async-timeout
    "$python" -c 'from trimtab.sandbox import programs as p; p._fetched("sandbox", p.PACKAGES)'
    exec unshare --net --mount --pid --fork --mount-proc --kill-child "$0" --inside "$@"
fi
shift

ip link set lo up
# For a pip that a test runs here, outside any container.
export PIP_NO_INDEX=1 PIP_FIND_LINKS=$kept/wheels
mount -t tmpfs tmpfs /run
mkdir -p "$kept/engine"
mount -t tmpfs tmpfs "$kept/engine"
export DOCKER_HOST=unix:///run/isolated.sock DOCKER_BUILDKIT=${DOCKER_BUILDKIT:-0}
echo '{}' >/run/daemon.json
dockerd --host $DOCKER_HOST --config-file /run/daemon.json --data-root "$kept/engine" \
    --exec-root /run/engine --pidfile /run/engine.pid >"$kept/dockerd.log" 2>&1 &
engine=$!
trap 'kill $engine; wait $engine' EXIT
until docker info >/dev/null 2>&1; do
    kill -0 $engine
    sleep 0.5
done

cache=${XDG_CACHE_HOME:-$HOME/.cache}/trimtab
path='ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'
tar -c -C "$kept/debian" . -C "$kept" wheels -C "$cache" sandbox sandbox.packages \
    --transform 's,^sandbox,root/.cache/trimtab/&,S' |
    docker import --change "$path" --change 'ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels' \
        - "$(sed -n 's/^ARG PYTHON_IMAGE=//p' Dockerfile)"
tar -c -C "$kept/debian" . -C "$cache" sandbox --transform 's,^sandbox,opt/redis,S' |
    docker import --change "$path:/opt/redis/bin" --change 'WORKDIR /data' --change 'VOLUME /data' \
        - "$(grep -o 'image: .*/redis:.*' compose.yaml | cut -d' ' -f2)"
"$@"
