"""Input past a limit is refused by a daemon that has little memory and processor time to spend."""

import resource
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.harness import data_config

MIB = 2**20
CAP_MIB, CAP_CPU_SECONDS = 1536, 60
FILES = '<dataSource type="FileDataSource"/>'
ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n)"


@pytest.fixture
def capped(dihd):
    def serve(entity, *elements):
        dihd.home.add_core("core", data_config(entity, *elements))
        daemon = dihd.serve(env={"ASAN_OPTIONS": f"hard_rss_limit_mb={2 * CAP_MIB}"})
        resource.prlimit(daemon.pid, resource.RLIMIT_CPU, (CAP_CPU_SECONDS,) * 2)
        # AddressSanitizer maps terabytes, so there its own option is the cap.
        if "libasan" not in Path(f"/proc/{daemon.pid}/maps").read_text():
            resource.prlimit(daemon.pid, resource.RLIMIT_DATA, (CAP_MIB * MIB,) * 2)
        return daemon

    return serve


def refusal(daemon):
    """What the status and the rejects say after an import that must index nothing."""
    status = daemon.attempt("core", "full-import")
    assert daemon.ids("core") == []
    return str(status.json) + daemon.fetch("/api/v1/cores/core/rejects").text


@pytest.mark.parametrize(
    "database", ["mariadb", "postgres", "sqlite", "odbc-postgres"], indirect=True
)
def test_a_column(capped, database):
    size = 65 * MIB
    value = (
        f"hex(zeroblob({size // 2}))" if database.dialect == "sqlite" else f"repeat('x', {size})"
    )
    entity = f'<entity name="item" query="select 1 as id, {value} as title"/>'
    assert "64 MiB" in refusal(capped(entity, database.data_source_xml))


@pytest.mark.parametrize(
    ("start", "attributes"),
    [
        ("", 'processor="LineEntityProcessor"'),
        ("", 'processor="PlainTextEntityProcessor"'),
        ('{"items": [{"id": "', 'processor="JsonEntityProcessor" forEach="/items"'),
        ("<r><e>", 'processor="XPathEntityProcessor" forEach="/r/e"'),
        ("<rss><channel><item><title>", 'processor="FeedEntityProcessor"'),
    ],
    ids=["line", "text", "json", "xml", "feed"],
)
def test_a_record_in_a_file_larger_than_memory(capped, tmp_path, start, attributes):
    path = tmp_path / "huge"
    with path.open("w") as file:
        file.write(start + "x" * 70 * MIB)
        file.truncate(8192 * MIB)
    field = '<field column="id" xpath="/r/e"/>' if "XPath" in attributes else ""
    entity = f'<entity name="item" url="{path}" {attributes}>{field}</entity>'
    assert "64 MiB" in refusal(capped(entity, FILES))


def test_a_document(capped, sqlite_db):
    parts = f"{ENDLESS} select hex(zeroblob({MIB // 2})) as tags from n limit 97"
    entity = f"""<entity name="item" query="select 1 as id">
        <entity name="part" query="{parts}"/></entity>"""
    assert "96 MiB" in refusal(capped(entity, sqlite_db.data_source_xml))


@pytest.mark.parametrize("value", ["hex(zeroblob(50000))", "i"])
def test_child_rows_without_end(capped, sqlite_db, value):
    entity = f"""<entity name="item" query="select 1 as id">
        <entity name="part" query="{ENDLESS} select {value} as tags from n"/></entity>"""
    assert "MiB" in refusal(capped(entity, sqlite_db.data_source_xml))


def test_a_regular_expression(capped, sqlite_db):
    entity = f"""<entity name="item" transformer="RegexTransformer"
        query="select 1 as id, '{"a" * 80}!b' as title">
        <field column="title" regex="^(a|aa)+\\1b" replaceWith=""/></entity>"""
    assert "2000 ms" in refusal(capped(entity, sqlite_db.data_source_xml))


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("for (;;) try { for (;;); } catch (e) {}", "10 s"),
        ("for (var all = []; ; ) all.push(new ArrayBuffer(1e7));", "512 MiB"),
        ("var loop = []; loop.push(loop); row.put('tags', loop);", "256"),
        ("for (var s = 'x', i = 0; i != 27; i++) s += s; row.put('title', s);", "64 MiB"),
    ],
    ids=["time", "memory", "nesting", "value"],
)
def test_a_script(capped, sqlite_db, body, limit):
    script = f"<script>function f(row) {{ {body} return row; }}</script>"
    entity = '<entity name="item" query="select 1 as id" transformer="script:f"/>'
    assert limit in refusal(capped(entity, sqlite_db.data_source_xml, script))


@pytest.fixture
def idle(capped, sqlite_db):
    return capped('<entity name="item" query="select 1 as id"/>', sqlite_db.data_source_xml)


def test_a_config_larger_than_memory(idle, home):
    with (home.conf("core") / "data-config.xml").open("a") as config:
        config.truncate(8192 * MIB)
    assert "16 MiB" in idle.fetch("/solr/core/dataimport?command=reload-config").text


def test_a_query(idle):
    idle.complete("core")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = idle.fetch("/solr/core/select", "q=" + "(" * MIB, headers=form)
    assert reply.status == 400 and "256" in reply.text


@pytest.mark.parametrize(
    ("path", "limit_mib"), [("/solr/core/dataimport", 256), ("/api/v1/cores/core/jobs", 2)]
)
def test_a_body_that_does_not_announce_its_length(idle, path, limit_mib):
    chunks = (b" " * MIB for _ in range(limit_mib + 64))
    with closing(HTTPConnection("127.0.0.1", idle.port)) as connection, suppress(ConnectionError):
        connection.request("POST", path, chunks, {"Content-Type": "application/json"})
        assert connection.getresponse().status == 413
    assert idle.status("core").outcome == "none"


def test_query_is_answered_however_many_parameters_it_has(dihd, source):
    daemon = dihd.serve()
    url = "/solr/shop/dataimport?wt=json"

    assert daemon.fetch(url + "&a=1" * 9000).json["status"] == "idle"
    refusal = daemon.fetch(url + "&a=1" * 11000)
    assert (refusal.status, "at most 10000 parameters" in refusal.text) == (400, True)
    assert daemon.fetch(url + "&a=1" * 17000).status == 414
