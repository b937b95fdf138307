"""Promises that hold on every remote index."""

import base64
from contextlib import closing

import pytest

from tests.e2e.remote_support import PARTS, SOON, Shop, gateway, is_write, sink
from tests.harness.client import fetch, fetch_json
from tests.harness.httpserver import HttpServer, Response, make_certificate

REJECTS, DRIFT = 3, 4
one_of_each = pytest.mark.parametrize("index", ["solr9", "opensearch3"], indirect=True)
each_kind = pytest.mark.parametrize("index", ["solr9", "solrcloud", "opensearch3"], indirect=True)


@pytest.fixture
def shop(dihd, sqlite_db, index):
    if index.sink_type == "elasticsearch":
        properties = {"id": {"type": "keyword"}, "n_i": {"type": "integer"}}
        settings = {"number_of_shards": 3, "number_of_replicas": 0}
        index.create(settings=settings, mappings={"properties": properties})
    shop = Shop(dihd, sqlite_db)
    shop.configure(index.sink_xml)
    return shop


def test_clean_sweeps_what_is_stale_and_a_reject_costs_only_itself(shop, index):
    odd = ['a "b" \\ |', "ü,{x}", "${y}"]
    index.post([{"id": each, "title": "old"} for each in ["stale", "1", *odd]])
    good = [str(n) for n in range(300)]
    for start in range(0, 300, 50):
        shop.add(*good[start : start + 50])
        shop.add(*(odd if start == 100 else [f"bad{start}", f"worse{start}"]), n="many")

    result = shop.run(exits=REJECTS)

    titles = {document["id"]: document["title"] for document in index.docs()}
    assert titles == {**dict.fromkeys(good, "t"), **dict.fromkeys(odd, "old")}
    assert "many" in result.output


@each_kind
def test_delete_query_narrows_the_sweep_and_takes_children_along(shop, index):
    shop.configure(index.sink_xml, 'preImportDeleteQuery="-kind:other -title:zz"', PARTS)
    shop.add("1", "2")
    shop.database.insert("part", [("p1", "1", "oar"), ("p2", "2", "sail")])
    shop.run()
    index.post([{"id": "foreign", "kind": "other"}])
    shop.remove("2")

    shop.run()

    children = ["p1"] if index.sink_type == "solr" else []
    assert index.ids() == ["1", "foreign", *children]


def test_sync_finds_what_changed_behind_its_back_and_nothing_else(shop, index):
    shop.configure(index.sink_xml, inside=PARTS)
    shop.add(*"12345")
    shop.database.insert("part", [("p1", "1", "oar")])
    shop.run("sync")
    shop.run("sync", "dryRun=true")
    before = index.docs()
    index.post([{"id": "2", "title": "tampered"}, {"id": "extra"}])
    index.delete("id:3")

    shop.run("sync", "dryRun=true", exits=DRIFT)
    shop.run("sync")

    assert index.docs() == before


def test_delta_writes_only_changes_despite_other_writers_and_optimize(shop, index):
    shop.add("1", "a!2", "a!b!3")
    shop.run("full-import", "optimize=true")
    index.post([{"id": "1", "title": "theirs"}, {"id": "5", "title": "theirs"}])
    shop.remove("a!2")
    shop.add("4", changed=SOON)

    shop.run("delta-import")

    titles = {document["id"]: document["title"] for document in index.docs()}
    assert titles == {"1": "theirs", "4": "t", "5": "theirs", "a!b!3": "t"}


@each_kind
def test_delta_refills_an_index_that_was_made_anew(shop, index, make_index, request):
    shop.add("1", "2")
    shop.run()
    index.drop()
    make_index(request.node.callspec.params["index"], name=index.name)
    for _ in range(3):
        index.post([{"id": "theirs"}])

    shop.run("delta-import")

    assert index.ids() == ["1", "2", "theirs"]


def test_rebuild_replaces_the_index_and_keeps_the_old_one(shop, index, rebuilt):
    index.post([{"id": "stale"}])
    shop.add("1", "2")

    shop.run("rebuild")
    shop.add("3")
    shop.run("rebuild")

    assert index.ids() == ["1", "2", "3"]
    assert sorted(rebuilt()) == [["1", "2"], ["stale"]]
    index.post([{"id": "1", "title": "theirs"}])
    shop.run("delta-import")
    assert index.docs("id:1")[0]["title"] == "theirs", "the watermark moved with the index"


@one_of_each
def test_rebuild_drops_its_own_deleted_rows_but_not_another_writers_documents(shop, index, rebuilt):
    shop.configure(index.sink_xml, 'preImportDeleteQuery="kind:k"')
    shop.add("1", "2")
    shop.run()
    shop.remove("2")
    shop.run("rebuild")
    index.post([{"id": "theirs", "kind": "other"}])
    shop.add("3", "4")

    assert 'such as "theirs"' in shop.run("rebuild", exits=1).output
    assert index.ids() == ["1", "theirs"]


@one_of_each
def test_rebuild_fills_a_ready_made_spare_but_never_the_live_index(
    shop, index, make_index, request, rebuilt
):
    index.post([{"id": "stale"}])
    spare = make_index(request.node.callspec.params["index"], name=f"{index.name}_next")
    spare.post([{"id": "leftover"}])
    shop.add("1")

    assert "live index" in shop.run("rebuild", f"spare={index.name}", exits=1).output
    assert index.ids() == ["stale"]

    shop.run("rebuild", f"spare={spare.name}")
    assert (index.ids(), rebuilt()) == (["1"], [["stale"]])


@pytest.fixture
def rebuilt(index, cleanup):
    """Gives the ids in each index that rebuilds have left beside the live one."""
    server = index.url.rsplit("/", 1)[0]
    collections = f"{server}/admin/collections"

    def names():
        if index.sink_type == "elasticsearch":
            found = fetch_json(f"{server}/{index.name}_*/_alias")
            return [name for name, each in found.items() if not each["aliases"]]
        if hasattr(index, "shards"):
            return fetch_json(f"{collections}?action=LIST")["collections"]
        return [n for n in fetch_json(f"{server}/admin/cores")["status"] if n != index.name]

    def spares():
        return [type(index)(server, name) for name in names() if name.startswith(index.name)]

    def old_ones():
        if not hasattr(index, "shards"):
            return [each.ids() for each in spares()]
        live = fetch_json(f"{collections}?action=LISTALIASES")["aliases"][index.name]
        fetch(f"{collections}?action=DELETEALIAS&name={index.name}")
        contents = [each.ids() for each in spares() if each.name != live]
        fetch(f"{collections}?action=CREATEALIAS&name={index.name}&collections={live}")
        return contents

    def drop():
        if hasattr(index, "shards"):
            fetch(f"{collections}?action=DELETEALIAS&name={index.name}")
        for each in spares():
            each.drop()

    cleanup.callback(drop)
    return old_ones


@one_of_each
def test_outages_are_waited_out(shop, index, http_server):
    faults = [Response("slow down", 429), Response("bad gateway", 502), Response("{}", cut_after=1)]

    def intercept(request, _):
        return faults.pop() if faults and is_write(request) else None

    shop.configure(sink(index, gateway(http_server, index, intercept), writers=1))
    shop.add("1", "2")

    shop.run()

    assert index.ids() == ["1", "2"]
    assert not faults


@one_of_each
def test_request_that_is_too_large_is_split(shop, index, http_server):
    def intercept(request, _):
        return Response("<h1>too large</h1>", 413) if len(request.body) > 3000 else None

    shop.configure(sink(index, gateway(http_server, index, intercept)))
    shop.add(*(f"{n:03}" for n in range(300)))
    shop.add("huge", title="x" * 4000)

    shop.run(exits=REJECTS)

    assert index.count() == 300


@one_of_each
def test_refused_write_fails_the_job_and_removes_nothing(shop, index, http_server):
    statuses = [401, 403, 404]

    def intercept(request, _):
        return Response("not for you", statuses[-1]) if is_write(request) else None

    shop.configure(sink(index, gateway(http_server, index, intercept)))
    index.post([{"id": "old"}])
    shop.add("1")

    while statuses:
        assert f"{statuses[-1]}: not for you" in shop.run(exits=1).output
        statuses.pop()
    index.commit()
    assert index.ids() == ["old"]


@one_of_each
def test_credentials_travel_over_tls_and_reach_no_log(shop, index, tmp_path):
    def intercept(request, _):
        expected = "Basic " + base64.b64encode(b"ann:s3cr@t").decode()
        return None if request.headers["Authorization"] == expected else Response("who?", 401)

    certificate, key = make_certificate(tmp_path)
    shop.add("1")
    with closing(HttpServer((certificate, key))) as server:
        url = gateway(server, index, intercept)
        shop.configure(sink(index, url, user="ann", password="s3cr@t"))
        assert "certificate" in shop.run(exits=1).output
        trust = ["-D", f"dihd.sink.caFile={certificate}"]
        shop.run(flags=trust)

        shop.configure(sink(index, url.replace("//", "//ann:s3cr%40t@")))
        shop.run(flags=trust)
        shop.configure(sink(index, url.replace("//", "//bob:s3cr%40t@")))
        output = shop.run(flags=trust, exits=1).output

    assert "401" in output
    assert "s3cr" not in output
    assert index.ids() == ["1"]
