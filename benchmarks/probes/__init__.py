"""Controllers of Widgets that do nothing, so that a measure sees only what their watches cost."""
