"""Gathers Sphinx's sources: the Markdown, and a page for each file or folder that it links to.

Each page keeps its path in the checkout, so a relative link means the same in both places.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from pygments.lexers import find_lexer_class_for_filename

LONGEST_SHOWN = 100_000
"""Bytes. A longer file is only offered for download."""
UNLISTED = "---\norphan: true\nnosearch: true\n---\n"


def gather(checkout: Path, source: Path) -> None:
    pages = {*checkout.glob("*.md"), *checkout.glob("docs/**/*.md")}
    for page in pages:
        text = page.read_text()
        for tag, target in _targets_of(text):
            path = Path(os.path.normpath(page.parent / target))
            # Sphinx reports what is missing, or outside the checkout, as a broken link.
            if path in pages or checkout not in path.parents or not path.exists():
                continue
            place = source / path.relative_to(checkout)
            if tag == "img":
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, place)
            else:
                _show(path, checkout, source)
        # Web servers know the home page by another name.
        readme = os.path.relpath(checkout / "README.md", page.parent)
        text = text.replace(f"]({readme}", f"]({readme.replace('README', 'index')}")
        if page == checkout / "README.md":
            navigation = (checkout / "docsite/navigation.md").read_text()
            _write(source / "index.md", f"{text}\n{navigation}")
        else:
            _write(source / page.relative_to(checkout), text)


def _targets_of(markdown: str) -> Iterator[tuple[str, str]]:
    """The tag and the path of each relative link and image."""
    for block in MarkdownIt().enable("table").parse(markdown):
        for token in block.children or ():
            url = urlsplit(str(token.attrs.get("href") or token.attrs.get("src") or ""))
            if url.path and not (url.scheme or url.netloc):
                yield token.tag, unquote(url.path)


def _show(path: Path, checkout: Path, source: Path) -> None:
    name = path.relative_to(checkout)
    page = source / f"{name}.md"
    if path.is_dir():
        inside = [each for each in sorted(path.iterdir()) if not each.name.startswith((".", "__"))]
        for each in inside:
            _show(each, checkout, source)
        body = "".join(f"- [`{each.name}`](<{path.name}/{each.name}.md>)\n" for each in inside)
    else:
        original = os.path.relpath(path, page.parent)
        body = f"{{download}}`Download this file <{original}>`\n\n"
        if path.stat().st_size <= LONGEST_SHOWN:
            lexer = find_lexer_class_for_filename(path.name)
            language = lexer.aliases[0] if lexer else "text"
            body += f"```{{literalinclude}} {original}\n:language: {language}\n:force:\n```\n"
    _write(page, f"{UNLISTED}# `{name}`\n\n{body}")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
