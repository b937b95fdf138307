"""Queue tables, the triggers that fill them, and what holds for every stream."""

import threading
import time
from contextlib import closing

import pytest

from tests.e2e.streaming import (
    apply_triggers,
    await_equal,
    await_state,
    random_changes,
    rejects,
    streams,
    switch,
    titles,
)
from tests.harness import Response, data_config, wait_until
from tests.harness.client import fetch_json
from tests.harness.servers.solr import SOLRCONFIG

ITEM_TABLE = "create table item (id int primary key, title varchar(40))"
ITEM = """<entity name="item" pk="id" query="select id, title from item">
  <stream type="queue"/></entity>"""
FAMILY = """<entity name="item" pk="id" query="select i.id, i.title from item i">
  <stream type="queue"/>
  <entity name="tag" query="select t.word as tags from tag t join item_tag x on x.tag_id = t.id
                            where x.item_id = ${item.id} order by t.word"/>
  <entity name="part" query="select id as part_id, maker_id from part where item_id='${item.id}'">
    <entity name="maker" query="select name as maker_ss from maker where id = ${part.maker_id}"/>
  </entity>
</entity>"""


def serve(dihd, database, index, entity=ITEM, tables=(ITEM_TABLE,), sink=None):
    database.execute(*tables)
    config = data_config(entity, database.data_source_xml + (sink or index.sink_xml))
    dihd.home.add_core("shop", config)
    apply_triggers(dihd, database, "shop")
    daemon = dihd.serve()
    await_state(daemon, "shop")
    return daemon


def queue_length(database):
    return database.query("select count(*) from dihd_queue")[0][0]


def test_triggers_bring_every_change_of_a_family_of_tables(dihd, database, solr_core):
    tables = [
        ITEM_TABLE,
        "create table tag (id int primary key, word varchar(20))",
        "create table item_tag (item_id int, tag_id int)",
        "create table part (id int primary key, item_id int, maker_id int)",
        "create table maker (id int primary key, name varchar(20))",
    ]
    daemon = serve(dihd, database, solr_core, FAMILY, tables)
    database.insert("item", [(1, "oar"), (2, "sail"), (3, "mast")])
    database.insert("tag", [(7, "wood")])
    database.insert("item_tag", [(1, 7), (3, 7)])
    database.insert("maker", [(5, "Acme")])
    database.insert("part", [(10, 1, 5), (11, None, 5)])
    oar, sail = {"id": "1", "title": "oar"}, {"id": "2", "title": "sail"}
    mast = {"id": "3", "title": "mast", "tags": ["wood"]}
    expected = [{**oar, "tags": ["wood"], "maker_ss": ["Acme"]}, sail, mast]
    await_equal(solr_core.docs, expected, daemon)

    for statement, expected in [
        ("delete from item where id = 3", [{**oar, "tags": ["wood"], "maker_ss": ["Acme"]}, sail]),
        ("update tag set word = 'ash'", [{**oar, "tags": ["ash"], "maker_ss": ["Acme"]}, sail]),
        ("delete from tag", [{**oar, "maker_ss": ["Acme"]}, sail]),
        ("update part set item_id = 2 where id = 10", [oar, {**sail, "maker_ss": ["Acme"]}]),
        ("update maker set name = 'Apex'", [oar, {**sail, "maker_ss": ["Apex"]}]),
        ("update item set id = 4 where id = 2", [oar, {**sail, "id": "4"}]),
    ]:
        database.execute(statement)
        await_equal(solr_core.docs, expected, daemon)
    wait_until(lambda: queue_length(database) == 0)
    assert rejects(daemon, "shop") == []
    assert "running a sync" not in daemon.log


@pytest.mark.parametrize("database", ["mariadb", "postgres", "sqlite"], indirect=True)
def test_a_key_of_several_columns_finds_an_id_made_by_a_transformer(dihd, database, solr_core):
    entity = """<entity name="stock" pk="shop,code" transformer="TemplateTransformer"
        query="select shop, code, title from stock"><stream type="queue"/>
      <field column="id" template="s-${stock.shop}-${stock.code}"/></entity>"""
    table = "create table stock (shop int, code varchar(9), title text, primary key (shop, code))"
    daemon = serve(dihd, database, solr_core, entity, [table])
    database.insert("stock", [(1, "o'é\"", "oar"), (2, "b", "sail")])
    await_equal(lambda: titles(solr_core), {"s-1-o'é\"": "oar", "s-2-b": "sail"}, daemon)
    database.execute("delete from stock where shop = 1")
    await_equal(lambda: titles(solr_core), {"s-2-b": "sail"}, daemon)
    assert "running a sync" not in daemon.log


@pytest.mark.parametrize("database", ["mariadb", "postgres"], indirect=True)
def test_an_entry_that_commits_late_is_neither_waited_for_nor_lost(dihd, database, solr_core):
    daemon = serve(dihd, database, solr_core)
    with closing(database.connect()) as slow:
        slow.cursor().execute("begin")
        slow.cursor().execute("insert into item values (1, 'late')")
        database.insert("item", [(2, "early"), (3, "early")])
        await_equal(solr_core.ids, ["2", "3"], daemon)
        wait_until(lambda: queue_length(database) == 0)
        slow.cursor().execute("commit")
    await_equal(solr_core.ids, ["1", "2", "3"], daemon)


def test_entries_that_make_no_sense_become_rejects_and_block_nothing(dihd, postgres_db, solr_core):
    by_key = "deltaImportQuery=\"select id, title from item where id = '${dih.delta.id}'\" query="
    daemon = serve(dihd, postgres_db, solr_core, ITEM.replace("query=", by_key))
    entries = [("item", "1", "?"), ("item", None, "U"), ("item", "one", "U"), ("other", "1", "U")]
    postgres_db.insert("dihd_queue (entity, pk, op)", entries)
    postgres_db.insert("item", [(2, "sail")])
    await_equal(solr_core.ids, ["2"], daemon)
    wait_until(lambda: queue_length(postgres_db) == 1)
    reasons = " ".join(reject["reason"] for reject in rejects(daemon, "shop"))
    assert all(words in reasons for words in ("the op is not", "key is missing", '"one"'))


def test_a_broken_query_holds_entries_back_and_rejects_none(dihd, mariadb_db, solr_core):
    daemon = serve(dihd, mariadb_db, solr_core)
    mariadb_db.execute("alter table item rename column title to name")
    mariadb_db.insert("item", [(1, "oar"), (2, "sail")])
    assert "title" in await_state(daemon, "shop", "retrying")[0]["error"]
    mariadb_db.execute("alter table item rename column name to title")
    await_equal(solr_core.ids, ["1", "2"], daemon)
    assert rejects(daemon, "shop") == []


BY_ID = "select concat('i', id) as id from item where id = '${dih.delta.id}'"


@pytest.mark.parametrize(
    ("database", "pk", "columns", "needs_sync"),
    [
        ("sqlite", "item_id", "id as item_id, 'i' || id as id", False),
        ("postgres", "item_id", "id as item_id, 'i' || id::text as id", False),
        ("postgres", "item_id", "item.id item_id, concat('i', cast(item.id as text)) id", False),
        ("mariadb", "id", "concat('i', id) as id", False),
        ("sqlite", "item_id", "id as item_id, lower('I' || id) as id", True),
        ("sqlite", "item_id", "id as item_id, title || id as id", True),
    ],
    indirect=["database"],
)
def test_an_id_that_the_query_computes_is_deleted(
    dihd, database, solr_core, pk, columns, needs_sync
):
    by_key = f'deltaImportQuery="{BY_ID}"' if pk == "id" else ""
    entity = f"""<entity name="item" pk="{pk}" query="select {columns} from item" {by_key}>
      <stream type="queue"/></entity>"""
    daemon = serve(dihd, database, solr_core, entity)
    database.insert("item", [(1, "i"), (2, "i")])
    await_equal(solr_core.ids, ["i1", "i2"], daemon)
    database.execute("delete from item where id = 1")
    await_equal(solr_core.ids, ["i2"], daemon)
    database.execute("update item set id = 3")
    await_equal(solr_core.ids, ["i3"], daemon)
    assert ("running a sync" in daemon.log) == needs_sync


def test_an_id_that_a_subquery_computes_is_not_taken_for_the_key(dihd, sqlite_db, solr_core):
    query = "select * from (select id as item_id, 'i' || id as id from item) t"
    entity = f'<entity name="item" pk="item_id" query="{query}"><stream type="queue"/></entity>'
    solr_core.post([{"id": "i1"}])
    daemon = serve(dihd, sqlite_db, solr_core, entity)
    sqlite_db.insert("dihd_queue (entity, pk, op)", [("item", "1", "D")])
    await_equal(solr_core.ids, [], daemon)


def test_the_script_grants_what_the_stream_needs(dihd, postgres_db, solr_core, cleanup):
    user = f"reader_{postgres_db.name}"
    postgres_db.execute(
        ITEM_TABLE, f"create user {user} password 'x'", f"grant select on item to {user}"
    )
    cleanup.callback(postgres_db.execute, f"drop owned by {user}", f"drop user {user}")
    source = postgres_db.data_source(user=user, password="x")
    dihd.home.add_core("shop", data_config(ITEM, source + solr_core.sink_xml))
    apply_triggers(dihd, postgres_db, "shop")
    postgres_db.insert("item", [(1, "oar")])
    await_equal(solr_core.ids, ["1"], dihd.serve())
    wait_until(lambda: queue_length(postgres_db) == 0)


def test_a_stream_that_starts_shows_what_was_left_uncommitted(dihd, sqlite_db, solr_core):
    fetch_json(f"{solr_core.url}/update", [{"id": "1"}])
    assert solr_core.ids() == []
    serve(dihd, sqlite_db, solr_core)
    assert solr_core.ids() == ["1"]


def test_a_delete_needs_no_query(dihd, sqlite_db, solr_core):
    solr_core.post([{"id": "1"}])
    daemon = serve(dihd, sqlite_db, solr_core)
    sqlite_db.execute("drop table item")
    sqlite_db.insert("dihd_queue (entity, pk, op)", [("item", "1", "D")])
    await_equal(solr_core.ids, [], daemon)


def test_under_load_many_changes_share_a_commit(dihd, sqlite_db, solr_core, solr9, make_proxy):
    proxy = make_proxy(solr9.port)
    sink = f'<sink type="solr" url="{proxy.url}/solr/{solr_core.name}"/>'
    serve(dihd, sqlite_db, solr_core, sink=sink)
    proxy.requests.clear()
    start = time.monotonic()
    for first in range(0, 5000, 50):
        sqlite_db.insert("item", [(key, "oar") for key in range(first, first + 50)])
        time.sleep(0.02)
    wait_until(lambda: solr_core.count() == 5000)
    assert 1 <= proxy.requests.count(b"softCommit") <= time.monotonic() - start + 1


def test_a_truncated_table_is_synced(dihd, postgres_db, solr_core):
    daemon = serve(dihd, postgres_db, solr_core)
    postgres_db.insert("item", [(1, "oar")])
    await_equal(solr_core.ids, ["1"], daemon)
    postgres_db.execute("truncate item")
    await_equal(solr_core.ids, [], daemon)


def test_a_pause_shows_its_lag_and_outlasts_a_restart(dihd, sqlite_db, solr_core):
    daemon = serve(dihd, sqlite_db, solr_core)
    switch(daemon, "shop", "pause")
    sqlite_db.insert("item", [(1, "oar"), (2, "sail")])
    daemon.restart()
    wait_until(lambda: streams(daemon, "shop")[0]["lagEvents"] == 2)
    wait_until(lambda: streams(daemon, "shop")[0]["lagSeconds"] > 0)
    assert solr_core.ids() == []
    switch(daemon, "shop", "resume")
    await_equal(solr_core.ids, ["1", "2"], daemon)
    wait_until(lambda: streams(daemon, "shop")[0]["lagSeconds"] == 0)


def test_the_embedded_index_keeps_changes_made_around_a_rebuild(dihd, sqlite_db):
    daemon = serve(dihd, sqlite_db, None, sink='<sink type="embedded"/>')
    sqlite_db.insert("item", [(number, "old") for number in range(500)])
    daemon.send("shop", "rebuild")
    for number in range(20):
        sqlite_db.execute(f"delete from item where id = {number}")
    assert daemon.wait("shop").outcome == "completed"
    sqlite_db.execute("delete from item where id > 20")
    await_equal(lambda: daemon.ids("shop"), ["20"], daemon)


def test_the_live_index_gets_changes_while_a_spare_is_filled(dihd, sqlite_db, http_server):
    release = threading.Event()
    url = http_server.route("/", lambda _: Response("gate" if release.wait(60) else ""))
    gate = f"""<entity name="gate" dataSource="web" processor="LineEntityProcessor" url="{url}">
      <field column="rawLine" name="id"/></entity>"""
    web = '<dataSource name="web" type="URLDataSource" readTimeout="600000"/>'
    daemon = serve(dihd, sqlite_db, None, ITEM + gate, sink=web)
    daemon.send("shop", "rebuild")
    wait_until(lambda: http_server.requests)

    sqlite_db.insert("item", [(1, "oar")])
    await_equal(lambda: daemon.ids("shop"), ["1"], daemon)
    release.set()

    assert daemon.wait("shop").outcome == "completed"
    assert daemon.ids("shop") == ["1", "gate"]


def test_a_stream_follows_a_swapped_core(dihd, sqlite_db, solr9, make_index):
    live, other = make_index("solr9"), make_index("solr9")
    daemon = serve(dihd, sqlite_db, live)
    sqlite_db.insert("item", [(1, "oar")])
    wait_until(lambda: queue_length(sqlite_db) == 0)
    swap = {"action": "SWAP", "core": live.name, "other": other.name}
    fetch_json(f"{solr9.url}/admin/cores", params=swap)
    sqlite_db.insert("item", [(2, "sail")])
    await_equal(live.ids, ["2"], daemon)
    assert other.ids() == ["1"]


@pytest.mark.parametrize("server", ["opensearch3", "solrcloud"])
def test_a_stream_follows_a_moved_alias(dihd, sqlite_db, make_index, cleanup, server):
    options = {"settings": {"number_of_shards": 1}} if server == "opensearch3" else {}
    old, new = make_index(server, **options), make_index(server, **options)
    root, alias = old.url.rpartition("/")[0], f"alias{old.name}"
    admin = f"{root}/admin/collections?name={alias}&action="
    if server == "solrcloud":
        cleanup.callback(fetch_json, f"{admin}DELETEALIAS")

    def point_at(index):
        if server == "solrcloud":
            fetch_json(f"{admin}CREATEALIAS&collections={index.name}")
            return
        actions = [{"remove": {"index": old.name, "alias": alias}}] if index is new else []
        actions.append({"add": {"index": index.name, "alias": alias}})
        fetch_json(f"{root}/_aliases", {"actions": actions})

    point_at(old)
    daemon = serve(dihd, sqlite_db, None, sink=old.sink_xml.replace(old.name, alias))
    sqlite_db.insert("item", [(1, "oar")])
    wait_until(lambda: queue_length(sqlite_db) == 0)
    point_at(new)
    sqlite_db.insert("item", [(2, "sail")])
    await_equal(new.ids, ["2"], daemon)
    assert "1" in old.ids()


def test_an_index_that_is_removed_is_filled_again(dihd, sqlite_db, opensearch_index):
    daemon = serve(dihd, sqlite_db, opensearch_index)
    sqlite_db.insert("item", [(1, "oar")])
    wait_until(lambda: queue_length(sqlite_db) == 0)
    daemon.complete("shop", "full-import")
    opensearch_index.drop()
    sqlite_db.insert("item", [(2, "sail")])
    wait_until(lambda: queue_length(sqlite_db) == 0)
    await_equal(opensearch_index.ids, ["1", "2"], daemon)


def test_a_stream_leaves_an_embedded_index_that_is_deleted(dihd, sqlite_db):
    daemon = serve(dihd, sqlite_db, None, sink='<sink type="embedded"/>')
    sqlite_db.insert("item", [(1, "oar")])
    wait_until(lambda: queue_length(sqlite_db) == 0)
    (dihd.home.path / ".dihd/index/shop.db").unlink()
    sqlite_db.insert("item", [(2, "sail")])
    wait_until(lambda: "2" in daemon.ids("shop"))


def test_a_stream_reads_the_schema_once(dihd, sqlite_db, solr9, solr_core, make_proxy):
    proxy = make_proxy(solr9.port)
    serve(dihd, sqlite_db, None, sink=solr_core.sink_xml.replace(str(solr9.port), str(proxy.port)))
    for number in range(3):
        sqlite_db.insert("item", [(number, "oar")])
        wait_until(lambda: queue_length(sqlite_db) == 0)
    assert proxy.requests.count(b"/schema?") == 1


def test_with_no_update_log_what_is_acknowledged_outlasts_a_crash(dihd, sqlite_db, make_index):
    core = make_index("solr9", solrconfig=SOLRCONFIG.replace("<updateLog/>", ""))
    serve(dihd, sqlite_db, core)
    sqlite_db.insert("item", [(number, "oar") for number in range(20_000)])
    wait_until(lambda: queue_length(sqlite_db) == 0)
    fetch_json(f"{core.url}/update", {"rollback": {}})
    core.commit()
    assert core.count() == 20_000


def test_with_no_update_log_a_crash_before_the_commit_loses_nothing(
    dihd, sqlite_db, solr9, make_index, make_proxy
):
    core = make_index("solr9", solrconfig=SOLRCONFIG.replace("<updateLog/>", ""))
    proxy = make_proxy(solr9.port)
    sink = f'<sink type="solr" url="{proxy.url}/solr/{core.name}"/>'
    serve(dihd, sqlite_db, core, sink=sink)

    def crash():
        fetch_json(f"{core.url}/update", {"rollback": {}})
        proxy.refuse()
        wait_until(lambda: streams(dihd.daemons[0], "shop")[0]["state"] == "retrying")
        proxy.heal()

    proxy.set_trap(rb'"commit"|commit=true', 1, crash)
    sqlite_db.insert("item", [(1, "oar")])
    wait_until(lambda: queue_length(sqlite_db) == 0)
    assert not proxy.remove_trap()
    assert core.ids() == ["1"]


def test_the_index_equals_the_table_after_kills_outages_and_imports(
    dihd, mariadb_db, solr_core, solr9, make_proxy
):
    to_database, to_index = make_proxy(mariadb_db.port), make_proxy(solr9.port)
    sink = f'<sink type="solr" url="{to_index.url}/solr/{solr_core.name}"/>'
    daemon = serve(dihd, mariadb_db.through(to_database.port), solr_core, sink=sink)

    def kill():
        daemon.kill()
        daemon.start()

    def full_import():
        daemon.send("shop", "full-import")

    faults = [kill, to_database.cut, full_import, to_index.refuse, to_index.heal, kill]
    faults += [to_database.refuse, to_database.heal, to_index.cut, full_import]
    with closing(mariadb_db.connect()) as writer:
        for seed, fault in enumerate(faults):
            for step, (key, title) in enumerate(random_changes(seed, 60)):
                writer.cursor().execute("delete from item where id = %s", [key])
                if title:
                    writer.cursor().execute("insert into item values (%s, %s)", [key, title])
                if step == 30:
                    fault()
    daemon.wait("shop")
    wait_until(lambda: queue_length(mariadb_db) == 0)
    expected = {str(key): title for key, title in mariadb_db.query("select * from item")}
    await_equal(lambda: titles(solr_core), expected, daemon)
