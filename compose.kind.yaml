# After compose.cluster.yaml, for a cluster that itself runs in Docker. See docs/compose.md.

networks:
  default:
    name: ${CLUSTER_NETWORK:-kind}
    external: true
