import os

# Otherwise gRPC, which plays a connector here, hooks into the start of every process.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
