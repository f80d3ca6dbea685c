"""One node of a Ray cluster on loopback, made as `ray.cluster_utils` makes them: PORT [head]."""

import signal
import sys
from pathlib import Path

from ray._private.node import Node
from ray._private.parameter import RayParams


class QuietNode(Node):
    def start_api_server(self, **_):
        """Left out, since its usage statistics look for a cloud's metadata service."""


if __name__ == "__main__":
    port, head = int(sys.argv[1]), "head" in sys.argv
    own = {"gcs_server_port": port} if head else {"gcs_address": f"127.0.0.1:{port}"}
    parameters = RayParams(
        node_ip_address="127.0.0.1", num_cpus=1, num_gpus=0, object_store_memory=100_000_000,
        min_worker_port=0, max_worker_port=0, dashboard_agent_listen_port=0, no_monitor=True,
        include_dashboard=False, include_log_monitor=False, temp_dir=str(Path.cwd() / "ray"), **own,
    )  # fmt: skip
    node = QuietNode(parameters, head=head)
    print("started", flush=True)
    signal.pause()
