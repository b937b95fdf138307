"""Aliases that show a part of an index, that a template hands out, or that a rebuild makes."""

import pytest

from tests.e2e.remote_support import Shop, gateway, is_write, sink
from tests.harness import Response, wait_until
from tests.harness.client import fetch_json

SHARDS = {"number_of_shards": 4, "number_of_replicas": 0}
MINE = {"filter": {"term": {"kind": "k"}}}
IDS = list("12345678")


@pytest.fixture(params=["opensearch2", "elasticsearch8"])
def alias(request, make_index):
    return make_index(request.param)


@pytest.fixture
def shop(dihd, sqlite_db, alias):
    shop = Shop(dihd, sqlite_db)
    shop.configure(alias.sink_xml)
    shop.add(*IDS)
    return shop


def beside(alias, suffix):
    return type(alias)(alias.server_url, f"{alias.name}_{suffix}")


@pytest.mark.parametrize("options", [MINE, {**MINE, "routing": "a"}], ids=["filter", "routing"])
@pytest.mark.parametrize("command", ["full-import", "sync"])
def test_filter_and_routing_hold_for_an_alias_of_several_indexes(shop, alias, options, command):
    old, new = beside(alias, "old"), beside(alias, "new")
    old.create(settings=SHARDS, aliases={alias.name: options})
    alias.post([{"id": "archived", "kind": "k"}])
    new.create(settings=SHARDS, aliases={alias.name: {**options, "is_write_index": True}})
    alias.post([{"id": "stale", "kind": "k"}, {"id": "theirs", "kind": "other"}])

    shop.run(command)

    assert (alias.ids(), new.ids()) == ([*IDS, "archived"], [*IDS, "theirs"])
    assert shop.run("sync", "dryRun=true").returncode == 0


def test_rebuild_through_a_filter_is_refused_if_that_hides_documents(shop, alias):
    theirs = beside(alias, "theirs")
    beside(alias, "all").create(aliases={alias.name: MINE, theirs.name: {}})
    shop.run("rebuild")
    theirs.post([{"id": "theirs", "kind": "other"}])

    assert "shows only some" in shop.run("rebuild", exits=1).output
    assert (alias.ids(), theirs.ids()) == (IDS, [*IDS, "theirs"])


def test_rebuild_through_an_alias_that_routes_is_refused(shop, alias):
    beside(alias, "all").create(settings=SHARDS, aliases={alias.name: {"routing": "a"}})
    shop.run()

    assert "its own routing" in shop.run("rebuild", exits=1).output
    assert alias.ids() == IDS


def test_spare_that_an_alias_shows_only_in_part_does_not_go_live(shop, alias):
    spare, whole = beside(alias, "spare"), beside(alias, "whole")
    whole.create(aliases={spare.name: MINE})
    whole.post([{"id": "hidden", "kind": "other"}])
    shop.run()

    assert "shows only some" in shop.run("rebuild", f"spare={spare.name}", exits=1).output
    assert alias.ids() == IDS


def test_template_does_not_put_the_spare_behind_the_live_aliases(shop, alias, http_server, cleanup):
    search, live, meanwhile = beside(alias, "search"), beside(alias, "1"), []
    template = f"{alias.server_url}/_index_template/{alias.name}"
    rule = {"aliases": {alias.name: {}, search.name: {}}}
    fetch_json(template, {"index_patterns": [f"{alias.name}_*"], "template": rule}, method="PUT")
    cleanup.callback(fetch_json, template, method="DELETE")
    live.create()

    def watch(request, _):
        if is_write(request):
            meanwhile.extend([*fetch_json(alias.url), *fetch_json(search.url)])

    shop.configure(sink(alias, gateway(http_server, alias, watch)))
    shop.run("rebuild")

    assert set(meanwhile) == {live.name}
    assert alias.ids() == search.ids() == IDS


def write_block_of(index):
    (only,) = fetch_json(f"{index.url}/_settings?flat_settings=true").values()
    return only["settings"].get("index.blocks.write")


def aliases_of(index):
    (only,) = fetch_json(f"{index.url}/_alias").values()
    return list(only["aliases"])


@pytest.mark.parametrize("command", ["full-import", "rebuild"])
def test_next_job_lifts_the_block_of_a_rebuild_that_was_killed_while_switching(
    shop, alias, http_server, dihd, command
):
    def kill_at_the_clone(request, _):
        if "/_clone/" not in request.path:
            return None
        daemon.kill()
        killed.append(True)
        return Response("gone", 503)

    shop.run()
    shop.configure(sink(alias, gateway(http_server, alias, kill_at_the_clone)))
    daemon, killed = dihd.serve(), []
    daemon.send("shop", "rebuild")
    wait_until(lambda: killed, "the switch")
    assert write_block_of(alias) == "true"
    shop.configure(alias.sink_xml)
    shop.add("9")

    shop.run(command)

    assert (alias.ids(), write_block_of(alias)) == ([*IDS, "9"], None)
    assert aliases_of(alias) == ([alias.name] if command == "rebuild" else [])


@pytest.mark.parametrize("own_block", [None, "true"])
def test_failed_switch_leaves_the_write_block_as_it_was(shop, alias, http_server, own_block):
    def refuse_clone(request, _):
        return Response("no", 400) if "/_clone/" in request.path else None

    alias.create(settings={"index.blocks.write": own_block} if own_block else {})
    shop.configure(sink(alias, gateway(http_server, alias, refuse_clone)))

    shop.run("rebuild", exits=1)

    assert (write_block_of(alias), aliases_of(alias)) == (own_block, [])
