"""The executor, and the rules that it shares with the controller.

This package is copied into synthesizer pods on its own. So it imports only itself, by relative
names, the standard library and CEL, and it works on plain JSON.
"""
