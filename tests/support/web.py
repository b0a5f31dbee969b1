"""Fetching a page from a process under test."""

import urllib3

# urllib3's own is 3 s, which a busy machine misses.
PATIENCE_SECONDS = 60


def get(url, **options):
    return urllib3.request("GET", url, timeout=PATIENCE_SECONDS, **options)
