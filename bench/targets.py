"""The indexes that are filled: how to make one, feed it ready-made documents and read it back."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mmh3

from tests.conformance.player import HANDLER
from tests.harness import fetch_json
from tests.harness.client import Json
from tests.harness.index import Index, solr_documents
from tests.harness.servers import Server
from tests.harness.servers.opensearch import bulk_body
from tests.harness.servers.solr import SOLRCONFIG
from tests.harness.servers.solrcloud import SolrCollection

from .catalogue import WORKLOAD
from .rig import JAVA_HANDLER, FastOpenSearch, FastSolr, FastSolrCloud, Rig

CORE = "shop"
SCHEMA = (WORKLOAD / "schema.xml").read_text()
MAPPING_TYPES = {
    "keyword": ["id", "sku", "brand", "categories"],
    "text": ["name", "description", "features"],
    "double": ["price"],
    "integer": ["stock"],
    "boolean": ["active"],
    "date": ["updated_at"],
}
CONNECTIONS = 2
REQUEST_DOCUMENTS = 2000
REQUEST_BYTES = 2**21
PAGE_DOCUMENTS = 10_000
Request = tuple[str, bytes]


def read_solr(core_url: str) -> Iterator[Json]:
    """Every document of a Solr core or of dihd's embedded index."""
    query = "*:*"
    while page := solr_documents(core_url, query, rows=PAGE_DOCUMENTS):
        yield from page
        query = f"id:{{{page[-1]['id']} TO *}}"


class Target:
    """As it stands, for Solr's API."""

    name: str
    server: Server
    index: Index

    @property
    def pids(self) -> list[int]:
        return list(self.server.processes().values())

    def empty(self) -> None:
        self.index.delete("*:*")

    def prepare_requests(self, documents: Iterable[Json]) -> list[Request]:
        """In the order in which they fill up, as an importer would send them."""
        batches = []
        open_batches: dict[str, list[Json]] = defaultdict(list)
        open_bytes: Counter[str] = Counter()
        for document in documents:
            url = self._url_for(document)
            open_batches[url].append(document)
            open_bytes[url] += len(str(document))
            if len(open_batches[url]) == REQUEST_DOCUMENTS or open_bytes[url] >= REQUEST_BYTES:
                del open_bytes[url]
                batches.append((url, self._encode(open_batches.pop(url))))
        return batches + [(url, self._encode(rest)) for url, rest in open_batches.items()]

    def feed(self, requests: list[Request]) -> None:
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(lambda request: fetch_json(*request), requests))
        self.index.commit()

    def documents(self) -> Iterator[Json]:
        return read_solr(self.index.url)

    def _url_for(self, document: Json) -> str:
        return f"{self.index.url}/update"

    def _encode(self, documents: list[Json]) -> bytes:
        return json.dumps(documents, separators=(",", ":")).encode()


class SolrTarget(Target):
    name = "Solr"
    server: FastSolr

    def __init__(self, rig: Rig, schema: str = SCHEMA) -> None:
        self.server = rig.start(FastSolr)
        solrconfig = SOLRCONFIG.replace("</config>", f"{HANDLER if JAVA_HANDLER else ''}</config>")
        config = {"data-config.xml": (WORKLOAD / "flat.xml").read_text()}
        self.index = self.server.create_index(CORE, schema, solrconfig, config)


class SolrCloudTarget(Target):
    """Two shards on two nodes. Ready-made documents go straight to their shard."""

    name = "SolrCloud"
    server: FastSolrCloud
    index: SolrCollection

    def __init__(self, rig: Rig) -> None:
        self.server = rig.start(FastSolrCloud)
        self.index = self.server.create_index(CORE, SCHEMA)
        self._leader_urls = [
            f"{replica['base_url']}/{replica['core']}/update"
            for _, shard in sorted(self.index.shards().items())
            for replica in shard["replicas"].values()
        ]

    def _url_for(self, document: Json) -> str:
        return self._leader_urls[mmh3.hash(document["id"]) >= 0]


class OpenSearchTarget(Target):
    name = "OpenSearch"
    server: FastOpenSearch

    def __init__(self, rig: Rig) -> None:
        self.server = rig.start(FastOpenSearch)
        self.index = self._create()

    def empty(self) -> None:
        """Deleting would leave the next contender to merge the old documents away."""
        self.index.drop()
        self.index = self._create()

    def _create(self) -> Index:
        fields = {name: {"type": kind} for kind, names in MAPPING_TYPES.items() for name in names}
        mappings = {"dynamic": "strict", "properties": fields}
        return self.server.create_index(CORE, mappings=mappings)

    def documents(self) -> Iterator[Json]:
        search: dict[str, Any] = {"size": PAGE_DOCUMENTS, "sort": ["id"]}
        while hits := fetch_json(f"{self.index.url}/_search", search)["hits"]["hits"]:
            yield from (hit["_source"] for hit in hits)
            search["search_after"] = hits[-1]["sort"]

    def _url_for(self, document: Json) -> str:
        return f"{self.index.url}/_bulk?filter_path=errors"

    def _encode(self, documents: list[Json]) -> bytes:
        return bulk_body(documents).encode()
