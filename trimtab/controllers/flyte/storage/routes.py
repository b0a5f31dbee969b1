"""Which configured store a URI means, if any. Pure."""

from trimtab.controllers.flyte.errors import BadTask, PluginError
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.settings.storage import Storage, Store


def route(location: Location, settings: Storage) -> tuple[Store, str]:
    """The store, and the name of the bucket in it."""
    scheme = location.scheme
    store = settings.store_for(scheme)
    if store is None:
        remedy = "set storage.stow or storage.schemes"
        raise PluginError(f"{location}: storage has no store for {scheme}://; {remedy}")
    bucket, _, host = location.bucket.partition("@")
    # To overlook it would let a grant for another account's container open ours of that name.
    if host and host.lower() not in _names_of_account(store):
        raise BadTask(f"{location} is not in the account that {store.where} configures")
    if store.only_bucket not in ("", bucket):
        remedy = "set storage.enable-multicontainer"
        raise PluginError(f"{location} is not in storage.container; {remedy}")
    return store, bucket


def _names_of_account(store: Store) -> set[str]:
    account, suffix = store.config.account, store.config.domain_suffix.lower()
    return {account, f"{account}.dfs.{suffix}", f"{account}.blob.{suffix}"} if account else set()
