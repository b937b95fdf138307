"""Two Solr nodes and a ZooKeeper of their own, so that either node can be lost."""

import io
import signal
import zipfile
from collections.abc import Mapping
from typing import Any

from ..cache import java_home
from ..client import Json, fetch, fetch_json
from ..waiting import wait_until
from .server import QUICK_JVM, unique_name
from .solr import SCHEMA, SOLRCONFIG, SolrCore, SolrFamily

NODES = (0, 1)


class SolrCollection(SolrCore):
    def drop(self) -> None:
        for resource in ("collections", "configs"):
            delete = {"action": "DELETE", "name": self.name}
            fetch(f"{self.server_url}/admin/{resource}", params=delete)

    def admin(self, action: str, **params: Any) -> Any:
        """Calls the Collections API."""
        params = {"action": action, "collection": self.name, **params}
        return fetch_json(f"{self.server_url}/admin/collections", params=params)

    def shards(self) -> Json:
        cluster = self.admin("CLUSTERSTATUS")["cluster"]
        return dict(cluster["collections"][self.name]["shards"])

    def wait_until_active(self) -> None:
        def is_active() -> bool:
            return all(shard["health"] == "GREEN" for shard in self.shards().values())

        wait_until(is_active, f"every replica of {self.name} to be active")


class SolrCloud(SolrFamily):
    """`port` and `url` are those of node 0."""

    name = "solrcloud"

    def node_port(self, node: int) -> int:
        return self.port_for(f"node{node}") if node else self.port

    def node_url(self, node: int) -> str:
        return f"http://127.0.0.1:{self.node_port(node)}/solr"

    def start(self) -> None:
        self._start_zookeeper()
        self.start_node(*NODES)

    def start_node(self, *nodes: int) -> None:
        """Start those of the nodes that are not running."""
        zookeeper = f"127.0.0.1:{self.port_for('zookeeper')}"
        for node in nodes:
            if f"node{node}" not in self.processes():
                self._spawn_node(f"node{node}", self.node_port(node), "-c", "-z", zookeeper)
        for node in nodes:
            self._await_node(f"node{node}", self.node_port(node))

    def stop_node(self, node: int) -> None:
        self._end(f"node{node}", signal.SIGTERM)

    def kill_node(self, node: int) -> None:
        """The cluster notices when the node's ZooKeeper session expires, within 10 seconds."""
        self._end(f"node{node}", signal.SIGKILL)

    def _start_zookeeper(self) -> None:
        port = self.port_for("zookeeper")
        config = self.folder / "zoo.cfg"
        config.write_text(
            f"dataDir={self.folder}/zookeeper\nclientPortAddress=127.0.0.1\nclientPort={port}\n"
            "tickTime=500\nmaxSessionTimeout=10000\nforceSync=no\nadmin.enableServer=false\n"
        )
        server = self.installation / "server"
        jars = f"{server}/solr-webapp/webapp/WEB-INF/lib/*:{server}/lib/ext/*"
        java = [str(java_home() / "bin/java"), "-Xmx128m", *QUICK_JVM, "-cp", jars]
        self._spawn("zookeeper", [*java, "org.apache.zookeeper.server.ZooKeeperServerMain", config])
        self._await("zookeeper", port)

    def create_index(
        self,
        name: str | None = None,
        schema: str = SCHEMA,
        solrconfig: str = SOLRCONFIG,
        files: Mapping[str, str] | None = None,
        **options: Any,
    ) -> SolrCollection:
        """Two shards of one replica, unless options for the Collections API say otherwise."""
        name = name or unique_name()
        self._upload(name, {"schema.xml": schema, "solrconfig.xml": solrconfig, **(files or {})})
        create = {"action": "CREATE", "name": name, "collection.configName": name, "numShards": 2}
        fetch_json(f"{self.url}/admin/collections", params={**create, **options})
        collection = SolrCollection(self.url, name)
        collection.wait_until_active()
        return collection

    def _upload(self, config_set: str, files: Mapping[str, str]) -> None:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for file, text in files.items():
                archive.writestr(file, text)
        fetch_json(
            f"{self.url}/admin/configs",
            packed.getvalue(),
            params={"action": "UPLOAD", "name": config_set},
            headers={"Content-Type": "application/octet-stream"},
        )
