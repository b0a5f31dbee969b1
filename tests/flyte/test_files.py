"""A `file://` URI stays within `storage.root`."""

import os

import pytest

from trimtab.controllers.flyte import BadTask, PluginError
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.storage import DataStore


@pytest.fixture
def root(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "private").write_bytes(b"private")
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def store(root):
    return DataStore(FlyteSettings(storage={"root": root}))


@pytest.mark.parametrize("uri", ["file:///a/b", "/a/b", "file://a//./b", "file://{root}/a/b"])
def test_a_path_is_taken_from_the_root(store, root, uri):
    location = Location.of(uri.format(root=root), root, "uri")
    assert (store.read_bytes(location), store.exists(location)) == (None, False)
    store.write(location, b"data")
    assert [*(root / "a").iterdir()] == [root / "a" / "b"]
    assert store.read_bytes(location) == b"data"


def test_an_absolute_path_elsewhere_means_one_under_the_root(store, root):
    assert (
        store.read_bytes(Location.of(f"file://{root.parent}/outside/private", root, "uri")) is None
    )


@pytest.mark.parametrize(
    "uri", ["file:///../outside", "a/../..", "s3://b/../c", "s3:///c", "/a\0", "/a" * 500]
)
def test_a_bad_uri_is_refused_by_field(root, uri):
    with pytest.raises(BadTask, match=r"^spec\.inputUri: "):
        Location.of(uri, root, "spec.inputUri")


def test_a_link_is_not_followed(store, root):
    outside = root.parent / "outside"
    (root / "folder").symlink_to(outside)
    (root / "file").symlink_to(outside / "private")
    top = Location.of("/", root, "uri")
    for act in (
        lambda: store.read_bytes(top / "file"),
        lambda: store.read_bytes(top / "folder/private"),
        lambda: store.write(top / "folder/new", b""),
        lambda: store.make_folder(top / "folder/new"),
        lambda: store.remove(top / "folder/private"),
    ):
        with pytest.raises(BadTask, match=r"storage\.root"):
            act()
    store.write(top / "file", b"replaced")
    assert [each.read_bytes() for each in outside.iterdir()] == [b"private"]


def test_a_named_pipe_does_not_hang_a_worker(store, root):
    os.mkfifo(root / "pipe")
    with pytest.raises(PluginError, match="not a regular file"):
        store.read_bytes(Location.of("/pipe", root, "uri"))


def test_a_file_may_be_as_large_as_the_limit(store, root):
    location = Location.of("/big", root, "uri")
    store.write(location, bytes(2 << 20))
    assert len(store.read_bytes(location)) == 2 << 20
