"""Controllers of Widgets that do little, so that a measure sees what their watches cost."""
