"""Every built-in kind and part, made on first use. Type checkers read `builtin.pyi` instead."""

from trimtab.kube import builtin_classes


def __getattr__(name: str) -> object:
    if name == "__all__":
        return builtin_classes.names()
    return globals().setdefault(name, builtin_classes.named(name))


def __dir__() -> list[str]:
    return builtin_classes.names()
