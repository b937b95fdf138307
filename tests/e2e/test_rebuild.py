"""`rebuild` on the embedded index. test_solr.py and its kin cover each server's way to swap."""

import json
import threading

from tests.harness import Response, data_config, wait_until

ITEMS = """<entity name="item" query="select id, title from item"
    deltaQuery="select id from item where changed > '${dih.last_index_time}'">{}</entity>"""


def serve_items(dihd, home, database, *elements, children=""):
    database.execute(
        "create table item (id int primary key, title text, changed text default '2001-01-01')",
        "insert into item (id, title) values (1, 'oar'), (2, 'sail')",
    )
    entity = ITEMS.replace("{}", children)
    home.add_core("shop", data_config(entity, database.data_source_xml, *elements))
    daemon = dihd.serve()
    daemon.complete("shop")
    return daemon


def test_live_index_serves_until_the_spare_has_caught_up(dihd, home, sqlite_db, http_server):
    release = threading.Event()
    release.set()
    url = http_server.route("/", lambda _: Response(str(release.wait(60))))
    gate = f'<entity name="gate" dataSource="w" processor="PlainTextEntityProcessor" url="{url}"/>'
    web = '<dataSource name="w" type="URLDataSource" readTimeout="600000"/>'
    daemon = serve_items(dihd, home, sqlite_db, web, children=gate)
    sqlite_db.execute("update item set title = 'paddle' where id = 1")
    release.clear()
    http_server.requests.clear()

    daemon.send("shop", "rebuild")
    wait_until(lambda: http_server.requests)
    sqlite_db.execute("delete from item where id = 2")
    during = [doc["title"] for doc in daemon.docs("shop")]
    release.set()
    status = daemon.wait("shop")

    assert during == ["oar", "sail"]
    assert [doc["title"] for doc in daemon.docs("shop")] == ["paddle"]
    assert status.json["rebuild"]["kept"]
    assert daemon.complete("shop", "delta-import").added == 0


def test_failed_rebuild_leaves_the_live_index_and_its_watermark(dihd, home, sqlite_db):
    daemon = serve_items(dihd, home, sqlite_db)
    sqlite_db.execute("update item set title = cast(x'ff' as text) where id = 1")

    status = daemon.attempt("shop", "rebuild")

    assert status.outcome == "failed"
    assert "some were rejected" in json.dumps(status.json)
    assert [doc["title"] for doc in daemon.docs("shop")] == ["oar", "sail"]
    assert daemon.complete("shop", "delta-import").added == 0


def test_new_rows_do_not_hide_the_loss_of_a_rejects_old_copy(dihd, home, sqlite_db):
    daemon = serve_items(dihd, home, sqlite_db)
    sqlite_db.execute("insert into item (id, title) values (3, 'mast'), (4, cast(x'ff' as text))")
    assert daemon.attempt("shop", "rebuild").json["rebuild"]["step"] == "done"
    sqlite_db.execute(
        "update item set title = cast(x'ff' as text) where id = 1",
        "insert into item (id, title) values (5, 'keel')",
    )

    status = daemon.attempt("shop", "rebuild")

    assert 'such as "1", and some were rejected' in status.json["reason"]
    assert daemon.ids("shop") == ["1", "2", "3"]


def test_rebuild_of_some_rows_is_refused(dihd, home, sqlite_db):
    daemon = serve_items(dihd, home, sqlite_db)

    assert daemon.attempt("shop", "rebuild", rows=1).outcome == "failed"
    assert daemon.ids("shop") == ["1", "2"]
