"""What a user of codeflare-sdk writes. It runs in that SDK's own environment.

python sdk_client.py NAMESPACE up|status|ready|down
"""

import sys

from codeflare_sdk import Cluster, ClusterConfiguration

namespace, action = sys.argv[1:]
cluster = Cluster(
    ClusterConfiguration(
        name="wrapped",
        namespace=namespace,
        num_workers=2,
        image="example.invalid/ray",
        ingress_domain="example.invalid",
    )
)
if action == "up":
    cluster.up()
elif action == "ready":
    cluster.wait_ready(timeout=120, dashboard_check=False)
elif action == "down":
    cluster.down()
print(cluster.status(print_to_console=False)[0].name if action != "down" else "")
