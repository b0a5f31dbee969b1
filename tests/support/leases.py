from trimtab.kube.builtin import Lease


def leases_named(api, names):
    return [lease for lease in map(Lease.from_json, api.list(Lease.kind)) if lease.name in names]
