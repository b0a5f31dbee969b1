"""python -m docsite CHECKOUT SITE: replace the folder SITE with the docs site."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sphinx.cmd.build import build_main

from docsite import api, pages


def build(checkout: Path, site: Path) -> int:
    """Always from scratch, since Sphinx checks only the pages that have changed."""
    with TemporaryDirectory() as temporary:
        source, html = Path(temporary, "source"), Path(temporary, "html")
        pages.gather(checkout, source)
        api.write_pages(checkout / "tests/sdk/surface.txt", source / "api")
        places = f"--conf-dir={Path(__file__).parent}", f"--doctree-dir={temporary}/doctrees"
        if build_main(["--quiet", "--fail-on-warning", *places, str(source), str(html)]):
            print("The site was not built: mend the warnings above.", file=sys.stderr)
            return 1
        if (site / "searchindex.js").exists():
            shutil.rmtree(site)
        shutil.copytree(html, site, dirs_exist_ok=True)
    print(f"Open {site / 'index.html'}, or run: python3 -m http.server -b 127.0.0.1 -d {site}")
    return 0


if __name__ == "__main__":
    sys.exit(build(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
