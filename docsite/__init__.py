"""Builds the docs site with Sphinx, from the Markdown that the repository shows."""
