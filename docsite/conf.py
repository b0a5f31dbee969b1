"""Sphinx's settings."""

from importlib import metadata

project = "Trimtab"
release = metadata.version("trimtab")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "docsite.names"]

# The pages and the docstrings are plain Markdown, as a repository's view shows it.
myst_heading_anchors = 6
myst_enable_extensions = ["strikethrough"]
default_role = "literal"
highlight_language = "text"
smartquotes = False

add_module_names = False
autodoc_preserve_defaults = True
maximum_signature_line_length = 88
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"Trimtab {release}"
html_static_path = ["static"]
html_css_files = ["trimtab.css"]
html_copy_source = False
html_show_copyright = False
html_use_index = False
html_domain_indices = False
html_theme_options: dict[str, object] = {"top_of_page_buttons": []}
