"""The site's build, on a small checkout. `make docs` builds the real one."""

import re

import pytest

from tests.support.site import build_site

GUIDE = """# Guide

[Home](../README.md#start-here), [a file](../examples/a.py) and [a folder](../deploy/).
Call `ctx.apply(obj)`.

## The `--flag`'s use
"""
FILES = {
    "README.md": "# Home\n\n## Start here\n\nRead [the guide](docs/guide.md#the---flags-use).\n",
    "docs/guide.md": GUIDE,
    "examples/a.py": "print('<b>')\n",
    "deploy/chart/values.yaml": "replicas: 2\n",
    "docsite/navigation.md": "```{toctree}\n:glob:\n\ndocs/guide\napi/*\n```\n",
    "tests/sdk/surface.txt": "trimtab.Context\ntrimtab.Context.apply(obj)\ntrimtab.Duration\n"
    "trimtab.Settings\ntrimtab.Settings.timeout\n",
}


def build(folder, changes):
    for name, text in (FILES | changes).items():
        (folder / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "checkout" / name).write_text(text)
    return build_site(folder / "checkout", folder / "site")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    done = build(folder, {})
    assert (done.returncode, done.stderr) == (0, "")
    return folder / "site"


def follow(page, text):
    """The file that the link with this text leads to, which must have the link's anchor."""
    links = re.findall(r'<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>', page.read_text(), re.DOTALL)
    href = next(href for href, inner in links if re.sub("<.*?>", "", inner) == text)
    path, _, anchor = href.partition("#")
    target = (page.parent / path).resolve()
    assert not anchor or f'id="{anchor}"' in target.read_text()
    return target


def test_the_readme_is_the_home_page(site):
    guide = follow(site / "index.html", "the guide")
    assert follow(guide, "Home") == site / "index.html"


def test_links_to_files_and_folders_lead_to_their_content(site):
    file = follow(site / "docs/guide.html", "a file")
    assert "&lt;b&gt;" in file.read_text()
    assert follow(file, "Download this file").read_text() == FILES["examples/a.py"]
    folder = follow(site / "docs/guide.html", "a folder")
    assert "replicas" in follow(follow(folder, "chart"), "values.yaml").read_text()


def test_the_reference_has_the_docstrings_of_what_is_pinned_under_its_public_name(site):
    page = follow(site / "docs/guide.html", "ctx.apply(obj)").read_text()
    ids = re.findall(r'id="(trimtab\.[\w.]+)"', page)
    assert sorted(ids) == re.findall(r"trimtab[\w.]+", FILES["tests/sdk/surface.txt"])
    text = re.sub("<.*?>", "", page)
    assert "by server-side apply" in text and "as Go writes durations" in text
    assert "owned: bool = True" in text
    assert "timeout: float = 60" in text and "The deadline of one reconcile." in text
    assert "PassState" not in text


@pytest.mark.parametrize(
    "link",
    [
        "[x](absent.md)",
        "[x](#absent)",
        "[x](../README.md#absent)",
        "[x](../examples/absent.py)",
        "[x](../../absent-from-the-checkout.txt)",
        "![x](absent.png)",
    ],
)
def test_a_broken_link_fails_the_build_and_is_named(tmp_path, link):
    (tmp_path / "absent-from-the-checkout.txt").touch()
    done = build(tmp_path, {"docs/guide.md": f"{GUIDE}\n{link}\n"})
    assert done.returncode == 1
    assert re.search(r"docs/guide\.md:\d*:? WARNING: .*absent", done.stderr)
    assert not (tmp_path / "site").exists()


def test_a_page_that_the_navigation_lacks_fails_the_build(tmp_path):
    done = build(tmp_path, {"docs/new.md": "# New\n"})
    assert done.returncode == 1
    assert "docs/new.md: WARNING: document isn't included in any toctree" in done.stderr
