"""Each reader of YAML refuses a short file that stands for a vast one, before it builds it."""

import io
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from trimtab.cli.modelling.definitions import read_definitions
from trimtab.compose.volumes import check_portable
from trimtab.config.files import read_document
from trimtab.errors import ConfigError
from trimtab.kube.transport import Transport


def levels(first, shape):
    more = (f"a{n}: &a{n} {shape % ', '.join([f'*a{n - 1}'] * 9)}\n" for n in range(1, 12))
    return f"a0: &a0 {first}\n{''.join(more)}"


BOMBS = {
    "key": levels("[x]", "[%s]") + "? *a11\n: x\n",
    "merge": levels("{x: y}", "{<<: [%s]}"),
    "text": f"a: &a {'x' * 500_000}\nb: [{', '.join(['*a'] * 5000)}]\n",
}


def models(path):
    read_definitions(io.BytesIO(path.read_bytes()), None)


def compose(path):
    check_portable(path.read_text())


def kubeconfig(path):
    Transport(str(path))


def limit_resources():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.fixture(scope="module")
def limited():
    with ProcessPoolExecutor(1, get_context("spawn"), limit_resources) as process:
        yield process


@pytest.mark.parametrize("bomb", BOMBS)
@pytest.mark.parametrize("read", [read_document, models, kubeconfig, compose])
def test_aliases_are_counted_wherever_they_stand(tmp_path, limited, read, bomb):
    (tmp_path / "file").write_text(BOMBS[bomb])
    with pytest.raises(ConfigError, match="must hold a kube" if read is compose else "more than"):
        limited.submit(read, tmp_path / "file").result()


def test_aliases_and_merges_of_an_ordinary_size_work(tmp_path):
    (tmp_path / "file").write_text("a: &a {b: 1, c: 2}\nd: {<<: *a, c: 3}\ne: *a\n")
    read = read_document(tmp_path / "file")
    assert (read["d"], read["e"]) == ({"b": 1, "c": 3}, {"b": 1, "c": 2})
