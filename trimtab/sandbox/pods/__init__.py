"""Runs pods as local processes, in Linux namespaces that need no root.

`network` is the host's side. The rest runs in the node's process, inside that network: `runtime`
starts a `pod` for each that was asked for, which supervises each `container`.
"""
