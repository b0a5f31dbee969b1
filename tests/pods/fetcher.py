"""A controller that calls a Service, as one that polls a dashboard does."""

import urllib3

from trimtab import ConfigMap, Controller

fetchers = Controller("fetcher", ConfigMap)


@fetchers.reconcile
def reconcile(errand, ctx):
    if url := errand.data.get("url"):
        reply = urllib3.request("GET", url, timeout=5, retries=False).data.decode()
        ctx.apply(ConfigMap(metadata={"name": f"{errand.name}-done"}, data={"reply": reply}))
