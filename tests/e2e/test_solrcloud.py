"""What is particular to a cluster."""

import json

import pytest

from tests.e2e.remote_support import (
    SKIP_EXISTING,
    SOON,
    Shop,
    gateway,
    is_write,
    sink,
    solrconfig_with,
)
from tests.e2e.streaming import apply_triggers, await_state
from tests.harness import data_config
from tests.harness.client import fetch, fetch_json
from tests.harness.httpserver import Response
from tests.harness.waiting import wait_until


@pytest.fixture
def shop(dihd, sqlite_db, solrcloud):
    return Shop(dihd, sqlite_db)


def test_documents_go_straight_to_their_leaders(shop, make_index, http_server):
    collection = make_index("solrcloud", numShards=3)
    shop.configure(sink(collection, gateway(http_server, collection, lambda *_: None)))
    forms = ["{}", "é{}", "a{}!b", "a!{}", "a/1!{}", "x{}!y!z", "x/1!{}/2!z", "{}!", "!{}"]
    shop.add(*(form.format(n) for form in forms for n in range(20)))

    shop.run()

    assert collection.count() == 180
    # dihd would have had to ask for the version of any that a node passed on.
    assert not [r for r in http_server.requests if is_write(r) or r.path.endswith("/get")]


def test_any_node_will_do_when_leaders_cannot_be_reached(shop, make_index, http_server, make_proxy):
    collection = make_index("solrcloud", solrconfig=solrconfig_with(SKIP_EXISTING))
    nobody = make_proxy(1)
    nobody.refuse()

    def advertise_closed_port(request, forward):
        if request.query.get("action") != "CLUSTERSTATUS":
            return None
        status = forward().body.decode()
        return Response(status.replace('"base_url":"http', f'"base_url":"{nobody.url}/?'))

    collection.post([{"id": str(n), "title": "first"} for n in range(10)] + [{"id": "stale"}])
    shop.configure(sink(collection, gateway(http_server, collection, advertise_closed_port)))
    shop.add(*map(str, range(20)))
    shop.add("bad1", "bad2", "bad3", "bad4", n="x")
    shop.add(*map(str, range(20, 40)))

    shop.run("full-import", "update.chain=keep", exits=3)

    assert (collection.count(), collection.count("title:first")) == (40, 10)
    assert any(map(is_write, http_server.requests))


def test_user_who_may_not_see_the_shards_loses_nothing(shop, solr_collection, http_server):
    def forbid(request, _):
        return Response("no", 403) if "/admin/" in request.path else None

    solr_collection.post([{"id": "stale"}])
    shop.configure(sink(solr_collection, gateway(http_server, solr_collection, forbid), writers=1))
    for n in range(6):
        shop.add(f"bad{n}", n="x")
        shop.add(f"{n}a", f"{n}b")

    assert "6 rejected" in shop.run(exits=3).output
    assert solr_collection.count() == 12


@pytest.mark.parametrize(
    "router",
    [{"numShards": 3}, {"router.name": "implicit", "shards": "a,b,c,d,e", "numShards": 5}],
    ids=["compositeId", "implicit"],
)
def test_document_routed_by_a_field_moves_and_is_deleted(shop, make_index, router):
    collection = make_index("solrcloud", **router, **{"router.field": "kind"})
    collection.post([{"id": "stale", "kind": "c"}])
    shop.configure(collection.sink_xml)
    for kind in "abcde":
        shop.add(f"{kind}1", f"{kind}2", kind=kind)
    shop.run()
    shop.remove(*(f"{kind}2" for kind in "abcde"))
    shop.database.execute(f"update item set kind = 'a', changed = '{SOON}'")

    shop.run("delta-import")

    assert (collection.count(), collection.count("kind:a")) == (5, 5)


TRIM = """<updateRequestProcessorChain name="trim" default="true">
  <processor class="solr.TrimFieldUpdateProcessorFactory"/>
  <processor class="solr.RunUpdateProcessorFactory"/></updateRequestProcessorChain>"""


@pytest.mark.parametrize(
    ("router", "direct"),
    [
        ({"router.field": "kind"}, "true"),
        ({"router.field": "kind"}, "false"),
        ({"router.name": "implicit", "shards": "a,b,c"}, "false"),
    ],
    ids=["processor", "any node", "no route"],
)
def test_document_is_kept_once_wherever_solr_puts_it(shop, make_index, router, direct):
    collection = make_index("solrcloud", solrconfig=solrconfig_with(TRIM), numShards=3, **router)
    shop.configure(sink(collection, direct=direct))
    shop.add(*map(str, range(60)))

    for kind in ("old", "new"):
        shop.database.execute(f"update item set kind = ' {kind}' || id")
        shop.run()

        assert (collection.count(), collection.count(f"kind:{kind}*")) == (60, 60)


@pytest.mark.parametrize("shards", [1, 2])
def test_write_routed_by_a_field_is_made_again_after_a_split(shop, make_index, http_server, shards):
    """The gateway only claims a split: a delete with no route would hang a real one's node."""
    collection = make_index("solrcloud", numShards=shards, **{"router.field": "kind"})
    events = []

    def split_after_first_write(request, forward):
        if is_write(request):
            events.append("write")
        if request.query.get("action") != "CLUSTERSTATUS" or not 0 < len(events) < 4:
            return None
        events.append("splitting")
        status = json.loads(forward().body)
        layout = status["cluster"]["collections"][collection.name]["shards"]
        layout["shard1_0"] = {"state": "construction"}
        return Response(json.dumps(status))

    url = gateway(http_server, collection, split_after_first_write)
    shop.configure(sink(collection, url, direct="false"))
    shop.add("1")

    shop.run()

    assert events == ["write", "splitting", "splitting", "splitting", "write"]
    assert collection.ids() == ["1"]


def test_routed_alias_and_its_collections_are_refused(shop, solr_collection, cleanup):
    alias = f"{solr_collection.name}_by_kind"
    routing = {
        "router.name": "category",
        "router.field": "kind",
        "router.maxCardinality": 5,
        "create-collection.collection.configName": solr_collection.name,
        "create-collection.numShards": 1,
    }
    solr_collection.admin("CREATEALIAS", name=alias, **routing)
    member = solr_collection.admin("LISTALIASES")["aliases"][alias]
    cleanup.callback(solr_collection.admin, "DELETE", name=member)
    cleanup.callback(solr_collection.admin, "DELETEALIAS", name=alias)
    shop.add("1")

    for name in (alias, member):
        shop.configure(sink(solr_collection, f"{solr_collection.server_url}/{name}"))
        assert f'"{alias}" is a routed alias' in shop.run(exits=1).output


def add_pull_replica(collection):
    """Gives its node's URL of the collection."""
    collection.admin("ADDREPLICA", shard="shard1", type="pull", waitForFinalState=True)
    replicas = collection.shards()["shard1"]["replicas"].values()
    return next(f"{r['base_url']}/{collection.name}" for r in replicas if r["type"] == "PULL")


def test_replica_that_lags_does_not_mislead_a_sync(shop, make_index):
    hourly = "<updateLog/><autoCommit><maxTime>3600000</maxTime></autoCommit>"
    solrconfig = solrconfig_with().replace("<updateLog/>", hourly)
    collection = make_index("solrcloud", solrconfig=solrconfig, numShards=1)
    shop.configure(sink(collection, add_pull_replica(collection), direct="false"))
    shop.add("1", "2", "3")
    shop.run()
    shop.remove("1")

    assert "0 added or updated, 1 deleted" in shop.run("sync").output


def test_rebuild_switches_once_all_of_todays_replicas_are_filled(shop, make_index, cleanup):
    live = make_index("solrcloud", numShards=1)
    add_pull_replica(live)
    shop.configure(live.sink_xml)
    shop.add("1", "2", "3")

    shop.run("rebuild")

    spare = type(live)(live.server_url, live.admin("LISTALIASES")["aliases"][live.name])
    cleanup.callback(spare.drop)
    cleanup.callback(live.admin, "DELETEALIAS", name=live.name)
    replicas = spare.shards()["shard1"]["replicas"].values()
    shown = {r["type"]: type(live)(r["base_url"], r["core"]).count() for r in replicas}
    assert shown == {"NRT": 3, "PULL": 3}


def test_url_of_a_replica_stands_for_its_collection(shop, solr_collection):
    (replica,) = solr_collection.shards()["shard1"]["replicas"].values()
    shop.configure(sink(solr_collection, f"{replica['base_url']}/{replica['core']}"))
    solr_collection.post([{"id": "stale"}])
    shop.add(*"abcdef")

    shop.run()

    assert solr_collection.ids() == list("abcdef")


def test_delta_after_an_alias_moved_misses_nothing(shop, make_index, cleanup):
    first, second = make_index("solrcloud"), make_index("solrcloud")
    alias = f"{first.name}_alias"
    admin = f"{first.server_url}/admin/collections?name={alias}&action="
    cleanup.callback(fetch, admin + "DELETEALIAS")
    shop.configure(sink(first, f"{first.server_url}/{alias}"))
    shop.add("1", "2")
    fetch_json(f"{admin}CREATEALIAS&collections={first.name}")
    shop.run()

    fetch_json(f"{admin}CREATEALIAS&collections={second.name}")
    shop.run("delta-import")

    assert second.ids() == ["1", "2"]


def test_cluster_that_forbids_commits_is_filled(shop, make_index):
    chain = """<updateRequestProcessorChain name="timer">
      <processor class="solr.IgnoreCommitOptimizeUpdateProcessorFactory"/>
      <processor class="solr.RunUpdateProcessorFactory"/></updateRequestProcessorChain>"""
    collection = make_index("solrcloud", solrconfig=solrconfig_with(chain))
    shop.configure(collection.sink_xml)
    shop.add("1", "2")

    shop.run("full-import", "update.chain=timer")

    collection.commit()
    assert collection.ids() == ["1", "2"]


def test_import_survives_the_loss_of_a_leader(shop, dihd, make_index, solrcloud, cleanup):
    collection = make_index("solrcloud", replicationFactor=2)
    collection.post([{"id": "stale"}])
    leader = next(r for r in collection.shards()["shard1"]["replicas"].values() if "leader" in r)
    lost = 0 if leader["base_url"] == solrcloud.node_url(0) else 1
    survivor = type(collection)(solrcloud.node_url(1 - lost), collection.name)
    shop.configure(sink(collection, f"{solrcloud.node_url(lost)}/{collection.name}"))
    shop.add(*map(str, range(60_000)))
    daemon = dihd.serve()
    cleanup.callback(solrcloud.start_node, lost)

    daemon.send("shop", "full-import")
    wait_until(lambda: fetch_json(f"{survivor.url}/get?id=1")["doc"], "the import to begin")
    solrcloud.kill_node(lost)

    assert daemon.wait("shop").outcome == "completed"
    assert survivor.count() == 60_000


@pytest.mark.usefixtures("solrcloud")
def test_stream_deletes_from_a_shard_that_was_added_while_it_ran(dihd, home, sqlite_db, make_index):
    router = {"router.name": "implicit", "shards": "a", "router.field": "kind"}
    collection = make_index("solrcloud", **router)
    sqlite_db.execute("create table item (id int primary key, kind text)")
    entity = """<entity name="item" pk="id" query="select id, kind from item">
      <stream type="queue"/></entity>"""
    home.add_core("shop", data_config(entity, sqlite_db.data_source_xml, collection.sink_xml))
    apply_triggers(dihd, sqlite_db, "shop")
    await_state(dihd.serve(), "shop")
    collection.admin("CREATESHARD", shard="b")
    collection.wait_until_active()
    sqlite_db.insert("item", [(1, "b"), (2, "b")])
    wait_until(lambda: collection.ids() == ["1", "2"])

    sqlite_db.execute("delete from item where id = 1", "update item set kind = 'a' where id = 2")

    wait_until(lambda: collection.count("kind:a") == 1)
    wait_until(lambda: collection.count("kind:b") == 0)


def test_read_only_collection_fails_the_job_and_rejects_nothing(shop, make_index):
    collection = make_index("solrcloud")
    collection.admin("MODIFYCOLLECTION", readOnly=True)
    shop.configure(collection.sink_xml)
    shop.add("1", "2", "3")

    for clean in ("true", "false"):
        output = shop.run("full-import", f"clean={clean}", exits=1).output
        assert "is read-only" in output
        assert "0 rejected" in output
