"""A controller whose ConfigMaps each name an object of any kind, and copy its label."""

from trimtab import ConfigMap, Controller, Permission, Settings


class MirrorSettings(Settings):
    motto: str = ""

    def lacks(self):
        return None if self.motto else "give it a motto"


mirrors = Controller("mirror", ConfigMap, selector="mirror", settings=MirrorSettings)


@mirrors.index(ConfigMap)
def by_kind(mirror):
    return [f"v1/{mirror.data['kind']}"]


@mirrors.index(ConfigMap)
def by_name(mirror):
    return [mirror.data["name"]]


@mirrors.watch_kinds_in(by_kind, permissions=lambda _: [Permission("services", "list", "watch")])
def its_mirrors(obj):
    return [by_name.having(obj.name)]


@mirrors.reconcile
def reflect(mirror, ctx):
    found = ctx.get(ctx.kind("v1", mirror.data["kind"]), mirror.data["name"])
    ctx.patch(mirror, {"data": {"seen": found.labels["colour"] if found else "nothing"}})


@mirrors.installs
def banner(settings):
    yield ConfigMap(metadata={"name": "banner", "namespace": "default"}, data={"m": settings.motto})


@mirrors.command
def say_twice(word: str = "a", loudly: bool = False):
    """Say it."""
    print(word.upper() * 2 if loudly else word * 2)
