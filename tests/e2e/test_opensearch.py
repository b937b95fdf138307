"""What is particular to Elasticsearch and OpenSearch."""

import json

import pytest

from tests.e2e.remote_support import ATOMIC_SCRIPT, PARTS, SOON, Shop, gateway, is_write, sink
from tests.harness import data_config
from tests.harness.client import fetch_json
from tests.harness.httpserver import Response
from tests.harness.servers.elasticsearch import PASSWORD

SHARDS = {"number_of_shards": 4, "number_of_replicas": 0}
KEYWORD = {"type": "keyword"}
BIG = 2**53


only_elasticsearch = pytest.mark.parametrize("index", ["elasticsearch8"], indirect=True)
only_opensearch = pytest.mark.parametrize("index", ["opensearch3"], indirect=True)


@pytest.fixture(params=["opensearch3", "elasticsearch8"])
def index(request, make_index):
    """test_indexes.py tries each kind of request on every version."""
    return make_index(request.param)


@pytest.fixture
def shop(dihd, sqlite_db, index):
    shop = Shop(dihd, sqlite_db)
    shop.configure(index.sink_xml)
    return shop


def import_typed_row(dihd, database, index):
    database.execute(
        "create table t (id int, price decimal(8,2), weight double, made datetime, sold datetime,"
        " note text, ok tinyint(1), stock int, hash bigint unsigned)",
        "insert into t values (7, 1.50, 3, '2020-02-03 04:05:06', '2020-02-03', '2020-01-01', 1,"
        " 4, 5)",
    )
    entity = """<entity name="t" query="select * from t">
      <entity name="tag" query="select 'only' as tag"/>
      <entity name="part" child="true" query="select 'p' as id, 2 as size"/></entity>"""
    dihd.home.add_core(index.name, data_config(entity, database.data_source_xml))
    result = dihd.run(*index.flags, index.name, "full-import")
    assert result.returncode == 0, result.output


def test_missing_index_is_made_from_the_columns_types(dihd, mariadb_db, index, request):
    import_typed_row(dihd, mariadb_db, index)

    types = {name: field["type"] for name, field in index.mapping()["properties"].items()}
    # This distribution of Elasticsearch lacks the module for unsigned numbers.
    assert types.pop("hash") == (
        "long" if "elasticsearch8" in request.node.name else "unsigned_long"
    )
    assert types == {
        "id": "keyword",
        "price": "double",
        "weight": "double",
        "made": "date",
        "sold": "date",
        "note": "text",
        "ok": "boolean",
        "stock": "long",
        "tag": "text",
        "part": "nested",
    }
    assert dihd.run(*index.flags, index.name, "sync", "dryRun=true").returncode == 0
    (document,) = index.docs()
    assert document["price"] == 1.5
    assert (document["tag"], document["part"]) == (["only"], [{"id": "p", "size": 2}])


def test_strict_mapping_gets_only_its_fields_in_their_formats(dihd, mariadb_db, index):
    properties = {
        "made": {"type": "date", "format": "yyyy-MM-dd HH:mm:ss"},
        "sold": {"type": "date", "format": "epoch_second"},
        "part": {"type": "nested", "properties": {"size": {"type": "integer"}}},
    }
    index.create(mappings={"dynamic": "strict", "properties": properties})

    import_typed_row(dihd, mariadb_db, index)

    assert index.ids() == ["7"]
    assert index.docs() == [
        {"made": "2020-02-03 04:05:06", "sold": 1580688000, "part": [{"size": 2}]}
    ]


@only_opensearch
def test_dry_run_with_no_ledger_finds_only_real_drift(dihd, mariadb_db, index, tmp_path):
    made = {"type": "date", "format": "epoch_second"}
    index.create(mappings={"properties": {"made": made, "ok": {"type": "byte"}}})
    mariadb_db.execute(
        "create table t (id int, price decimal(8,2), made datetime, ok tinyint(1),"
        " hash bigint unsigned)",
        f"insert into t values (1, 2.50, '2020-02-03', 1, 5), (2, 3, null, 0, {2**64 - 1})",
    )
    entity = '<entity name="t" query="select * from t"/>'
    dihd.home.add_core("t", data_config(entity, mariadb_db.data_source_xml, index.sink_xml))
    assert dihd.run("t", "full-import").returncode == 0
    index.post([{"id": "2", "price": 3, "ok": 0, "hash": 2**64 - 1}])

    def stale_fields():
        result = dihd.run("--state", tmp_path / "new", "--json", "t", "sync", "dryRun=true")
        return json.loads(result.stdout)["details"]["drift"]["staleFields"]

    assert stale_fields() == {}
    mariadb_db.execute("update t set price = price + 1")
    assert stale_fields() == {"price": 2}


@only_opensearch
@pytest.mark.parametrize(
    "source", [{"enabled": False}, {"excludes": ["tit*"]}, {"includes": ["kind"]}]
)
def test_field_that_the_source_leaves_out_is_no_drift(shop, index, tmp_path, source):
    index.create(mappings={"_source": source})
    shop.add("1")
    shop.run()

    report = shop.run("sync", "dryRun=true", flags=["--state", tmp_path / "new"]).stdout

    assert '"title": "it is not stored"' in report


def test_dynamic_templates_keep_their_say(shop, index):
    rule = {"strings": {"match_mapping_type": "string", "mapping": KEYWORD}}
    index.create(mappings={"dynamic_templates": [rule]})
    shop.configure(index.sink_xml, inside=PARTS)
    shop.add("1")
    shop.database.insert("part", [("p1", "1", "oar")])

    shop.run()

    properties = index.mapping()["properties"]
    assert (properties["title"], properties["part"]["type"]) == (KEYWORD, "nested")


def test_date_takes_the_format_that_loses_least(dihd, mariadb_db, index):
    properties = {
        "made": {"type": "date", "format": "yyyy-MM-dd||uuuu-MM-dd HH:mm:ss[.SSSSSS]"},
        "sold": {"type": "date", "format": "basic_date_time"},
    }
    index.create(
        mappings={"dynamic": "strict", "properties": {**properties, "part": {"type": "nested"}}}
    )

    import_typed_row(dihd, mariadb_db, index)

    (document,) = index.docs()
    assert (document["made"], document["sold"]) == (
        "2020-02-03 04:05:06.000000",
        "20200203T000000.000Z",
    )


def test_column_that_starts_with_whole_numbers_keeps_its_fractions(shop, index):
    shop.add(*(f"whole{n}" for n in range(5000)), n=2)
    shop.add("late", n=2.5)
    shop.run()
    shop.add("later", n=2.25, changed=SOON)

    shop.run("delta-import")

    assert index.ids("n_i:[2.1 TO 3]") == ["late", "later"]


@only_opensearch
@pytest.mark.parametrize(
    ("values", "mapped_as", "misfits"),
    [
        ([2], "double", [BIG + 1, str(BIG + 1)]),
        ([2, BIG + 1, BIG + 2], "long", [2.5, "2.5", "25e-1"]),
    ],
)
def test_value_that_a_guessed_type_would_change_is_rejected(
    shop, index, values, mapped_as, misfits
):
    for value in values:
        shop.add(str(value), n=value)
    shop.run()
    for number, value in enumerate(misfits):
        shop.add(f"misfit{number}", n=value, changed=SOON)

    output = shop.run("delta-import", exits=3).output

    assert f"mapped as {mapped_as}" in output
    assert index.count() == len(values)
    assert all(index.ids(f"n_i:{value}") == [str(value)] for value in values)


@only_opensearch
def test_guessed_boolean_takes_0_and_1_but_does_not_make_7_false(dihd, sqlite_db, index):
    sqlite_db.execute("create table t (id, ok boolean)", "insert into t values ('a', 1)")

    def run(query):
        entity = f'<entity name="t" query="{query}"/>'
        dihd.home.add_core(index.name, data_config(entity, sqlite_db.data_source_xml))
        return dihd.run(*index.flags, index.name, "full-import", "clean=false").returncode

    assert run("select * from t") == 0
    assert run("select 'b' id, 0 ok union select 'c', 7 union select 'd', 'maybe'") == 3
    assert index.docs() == [{"id": "a", "ok": True}, {"id": "b", "ok": False}]


@pytest.mark.parametrize(
    ("condition", "fits"),
    [
        ({"match": "*", "unmatch": "n_*"}, False),
        ({"match": "n", "match_pattern": "regex"}, False),
        ({"match": "n_.", "match_pattern": "regex"}, True),
    ],
)
def test_only_a_template_that_fits_takes_a_column_from_dihd(shop, index, condition, fits):
    index.create(mappings={"dynamic_templates": [{"rule": {**condition, "mapping": KEYWORD}}]})
    shop.add("1")

    shop.run()

    assert index.mapping()["properties"]["n_i"]["type"] == ("keyword" if fits else "double")


@only_opensearch
def test_mapping_that_allows_only_templates_drops_the_other_columns(shop, index):
    rule = {"titles": {"match": "title", "mapping": KEYWORD}}
    index.create(mappings={"dynamic": "strict_allow_templates", "dynamic_templates": [rule]})
    shop.add("1")

    shop.run()

    assert index.docs() == [{"title": "t"}]


def test_limits_of_the_mapping_cost_only_the_documents_that_pass_them(shop, index):
    index.create(settings={"mapping.nested_objects.limit": 1})
    shop.configure(index.sink_xml, inside=PARTS)
    shop.add("1", "2")
    shop.database.insert("part", [("p1", "1", "oar"), ("p2", "2", "oar"), ("p3", "2", "sail")])

    assert "nested_objects.limit" in shop.run(exits=3).output
    assert index.ids() == ["1"]


@pytest.mark.parametrize(
    ("query", "left"),
    [
        ("kind:site-a", ["b", "c"]),
        ("kind:(site-a site-b) AND -title:x.y", ["c"]),
        ("kind:&quot;site b&quot; OR kind:/si-te/ OR kind:ot*", ["a"]),
        ("n_i:-5 OR n_i:[1.5 TO 2.5]", ["c"]),
        ("seen:[* TO NOW/DAY-7DAYS]", ["b", "c"]),
        ("seen:{2001-01-01T00:00:00Z+1DAY TO *]", ["a", "c"]),
    ],
)
@only_opensearch
def test_delete_query_means_what_it_meant_to_solr(shop, index, query, left):
    index.post(
        [
            {"id": "a", "kind": "site-a", "n_i": -5.0, "seen": "2001-01-01T00:00:00Z"},
            {"id": "b", "kind": "site-b", "n_i": 2.0, "seen": "2999-01-01T00:00:00Z"},
            {"id": "c", "kind": "other", "title": "x"},
        ]
    )
    shop.configure(index.sink_xml, f'preImportDeleteQuery="{query}"')

    shop.run()

    assert index.ids() == left


@pytest.mark.parametrize(
    ("attribute", "command", "query"),
    [
        ("postImportDeleteQuery", "full-import", "-actve:true"),
        ("preImportDeleteQuery", "full-import", "*:* NOT (kind:x OR actve:true)"),
        ("preImportDeleteQuery", "sync", "kind:a AND !actve:[* TO *]"),
    ],
)
def test_a_misspelt_field_in_a_negation_removes_nothing(shop, index, attribute, command, query):
    index.post([{"id": "a", "kind": "a", "active": True}])
    own = 'preImportDeleteQuery="kind:own" ' if attribute.startswith("post") else ""
    shop.configure(index.sink_xml, f'{own}{attribute}="{query}"')

    assert 'no field "actve"' in shop.run(command, exits=1).output
    assert index.ids() == ["a"]


@pytest.mark.parametrize(
    "query",
    [
        "-kind.keyword:b -tags.colour:red",
        "kind:a -kind:&quot;no:field&quot; -kind:no\\:field -_id:b",
        "seen:[2000-01-01T00:00:00Z TO *] -kind:b",
        "kind:a OR n:[-5 TO -1] OR n:-1 OR absent:site-a",
    ],
)
@only_opensearch
def test_a_negation_of_known_fields_is_carried_out(shop, index, query):
    index.create(mappings={"properties": {"tags": {"type": "flat_object"}}})
    index.post([{"id": "a", "kind": "a", "seen": "2001-01-01T00:00:00Z"}, {"id": "b", "kind": "b"}])
    shop.configure(index.sink_xml, f'preImportDeleteQuery="{query}"')

    shop.run()

    assert index.ids() == ["b"]


def test_a_negation_is_no_error_in_an_index_that_is_still_empty(shop, index):
    shop.configure(index.sink_xml, 'postImportDeleteQuery="-active:true"')

    shop.run()

    assert index.ids() == []


def test_sweep_pages_and_spares_what_is_written_meanwhile(shop, index, http_server):
    def write_before_the_first_deletes(request, _):
        if b'"delete"' in request.body and not index.count("title:new"):
            index.post([{"id": "3", "title": "new"}])

    index.create(settings={"max_result_window": 7})
    index.post([{"id": str(n), "title": "old"} for n in range(21)])
    shop.configure(sink(index, gateway(http_server, index, write_before_the_first_deletes)))

    shop.run()

    assert (index.count(), index.count("title:new")) == (1, 1)


@only_opensearch
def test_pipeline_that_makes_the_id_survives_sync(shop, index, cleanup):
    pipeline = f"{index.server_url}/_ingest/pipeline/{index.name}"
    rename = {"set": {"field": "_id", "value": "x{{id}}"}}
    fetch_json(pipeline, {"processors": [rename]}, method="PUT")
    cleanup.callback(lambda: (index.drop(), fetch_json(pipeline, method="DELETE")))
    index.create(settings={"default_pipeline": index.name})
    shop.add("1", "2")
    shop.run()
    shop.remove("2")

    shop.run("sync")

    assert index.ids() == ["x1"]


def test_alias_with_its_own_routing_and_filter_is_cleaned_alone(shop, index):
    real = type(index)(index.server_url, f"{index.name}-all")
    mine = {"routing": "a", "filter": {"term": {"kind": "k"}}}
    real.create(settings=SHARDS, aliases={index.name: mine})
    index.post([{"id": "stale", "kind": "k"}, {"id": "theirs", "kind": "other"}])
    shop.add("1")

    shop.run()

    assert real.ids() == ["1", "theirs"]


def test_alias_that_takes_no_writes_fails_the_job(shop, index):
    real = type(index)(index.server_url, f"{index.name}-1")
    real.create(aliases={index.name: {"is_write_index": False}})
    shop.add("1")

    assert "is_write_index" in shop.run(exits=1).output


@only_opensearch
def test_data_stream_is_refused_by_name(shop, index, cleanup):
    add_template(index, cleanup, data_stream={})
    stream = f"{index.server_url}/_data_stream/{index.name}"
    fetch_json(stream, method="PUT")
    cleanup.callback(fetch_json, stream, method="DELETE")

    assert "data stream" in shop.run(exits=1).output


@only_opensearch
def test_calls_that_a_serverless_project_lacks_are_done_without(shop, index, http_server):
    def intercept(request, _):
        is_gone = any(call in request.path for call in ("_stats", "_forcemerge", "_flush"))
        return (
            Response({"error": {"type": "api_not_available_exception"}}, 410) if is_gone else None
        )

    index.post([{"id": "stale"}])
    shop.configure(sink(index, gateway(http_server, index, intercept)))
    shop.add("1")

    shop.run("full-import", "optimize=true")

    assert index.ids() == ["1"]


def add_template(index, cleanup, **body):
    url = f"{index.server_url}/_index_template/{index.name}"
    fetch_json(url, {"index_patterns": [index.name], **body}, method="PUT")
    cleanup.callback(fetch_json, url, method="DELETE")


@only_opensearch
def test_api_key_is_sent(shop, index, http_server):
    shop.configure(sink(index, gateway(http_server, index, lambda *_: None), apiKey="id:key"))
    shop.add("1")

    shop.run()

    assert {r.headers["Authorization"] for r in http_server.requests} == {"ApiKey aWQ6a2V5"}


def sink_as(index, user, password=PASSWORD):
    return sink(index, f"http://{index.url.rpartition('@')[2]}", user=user, password=password)


@only_elasticsearch
def test_document_that_is_too_large_for_the_server_costs_only_itself(shop, index):
    shop.add("1")
    shop.add("huge", title="x " * 2_000_000)
    shop.add("2")

    assert "413" in shop.run(exits=3).output
    assert index.ids() == ["1", "2"]


@only_elasticsearch
def test_user_needs_no_right_beyond_the_index(shop, index):
    shop.configure(sink_as(index, "manager"))
    shop.add("1")

    for command in ["full-import", "rebuild", "sync"]:
        index.post([{"id": "stale"}])
        shop.run(command)
        assert index.ids() == ["1"]

    shop.configure(sink_as(index, "manager", "wrong"))
    assert "401" in shop.run(exits=1).output


@only_elasticsearch
def test_user_who_may_not_see_statistics_can_clean(shop, index):
    index.post([{"id": "stale"}])
    shop.configure(sink_as(index, "writer"))
    shop.add("1")

    shop.run()

    assert index.ids() == ["1"]


@only_opensearch
def test_column_that_may_not_be_mapped_is_not_left_to_the_index_to_guess(shop, index, http_server):
    def intercept(request, _):
        return Response("no", 403) if request.path.endswith("/_mapping") else None

    index.create(settings=SHARDS)
    shop.configure(sink(index, gateway(http_server, index, intercept)))
    shop.add("1")

    assert '"n_i":{"type":"double"' in shop.run(exits=1).output


@only_elasticsearch
def test_template_that_the_user_cannot_read_is_still_followed(shop, index, cleanup):
    strict = {"dynamic": "strict", "properties": {"title": KEYWORD}}
    add_template(index, cleanup, template={"mappings": strict})
    shop.configure(sink_as(index, "manager"))
    shop.add("1")

    assert "run the job again" in shop.run(exits=1).output
    shop.run()

    assert index.docs() == [{"title": "t"}]


def test_dotted_columns_go_into_objects_and_a_clash_costs_only_its_document(dihd, sqlite_db, index):
    properties = {"size": {"properties": {"cm": {"type": "integer"}}}, "name": KEYWORD}
    index.create(mappings={"properties": properties})
    index.post([{"id": "2", "name": "old"}])
    query = """select '1' id, 3 "size.cm", 4 "size.kg", null "name.first"
        union all select '2', 5, 6, 'Ann'"""
    entity = f'<entity name="t" query="{query.replace(chr(34), "&quot;")}"/>'
    dihd.home.add_core(index.name, data_config(entity, sqlite_db.data_source_xml))

    assert dihd.run(*index.flags, index.name, "full-import").returncode == 3

    assert (index.ids("size.cm:3 AND size.kg:4"), index.ids("name:old")) == (["1"], ["2"])


def test_rebuild_can_leave_the_mapping_to_the_templates(shop, index, cleanup):
    index.create(settings=SHARDS, mappings={"properties": {"title": {"type": "text"}}})
    server = index.server_url
    template = f"{server}/_index_template/{index.name}"
    rule = {"mappings": {"properties": {"title": KEYWORD}}}
    fetch_json(template, {"index_patterns": [f"{index.name}_*"], "template": rule}, method="PUT")
    cleanup.callback(fetch_json, template, method="DELETE")
    shop.add("1")

    shop.run("rebuild", "spare.mapping=templates")

    (live,) = fetch_json(index.url).values()
    assert live["mappings"]["properties"]["title"] == KEYWORD
    assert (live["settings"]["index"]["number_of_shards"], index.ids()) == ("1", ["1"])


def test_dry_run_makes_no_index(shop, index):
    shop.add("1")

    shop.run("sync", "dryRun=true", exits=4)

    assert fetch_json(f"{index.url}*") == {}


def test_long_id_and_atomic_update_are_rejected_by_name(shop, index):
    shop.add("1", "x" * 513)
    assert "512" in shop.run(exits=3).output
    assert index.ids() == ["1"]

    shop.configure(index.sink_xml, 'transformer="script:bump"', beside=ATOMIC_SCRIPT)
    assert "atomic update" in shop.run(exits=3).output


def test_item_that_is_turned_away_does_not_overtake_a_later_write(shop, index, http_server):
    def refuse_first_item(request, forward):
        if not is_write(request) or sum(map(is_write, http_server.requests)) > 1:
            return None
        reply = json.loads(forward(request.body.split(b"\n", 2)[2]).body)
        busy = {"status": 429, "error": {"type": "es_rejected_execution_exception"}}
        return Response({"items": [{"index": busy}, *reply["items"]]})

    shop.configure(sink(index, gateway(http_server, index, refuse_first_item), writers=1))
    shop.add("1", title="first")
    shop.add("2", "1", title="last")

    shop.run()

    assert [document["title"] for document in index.docs()] == ["last", "last"]


def test_documents_that_another_writer_routed_are_replaced_and_deleted(shop, index):
    index.create(settings=SHARDS)
    for n in range(8):
        fetch_json(f"{index.url}/_doc/{n}?routing=x&refresh=true", {"title": "old"}, method="PUT")
    shop.add(*"0123", changed=SOON)
    shop.remove(*"4567")

    shop.run("delta-import")

    assert [(d["id"], d["title"]) for d in index.docs()] == [(n, "t") for n in "0123"]


def test_routing_field_moves_a_document(shop, index):
    index.create(settings=SHARDS, mappings={"_routing": {"required": True}})
    assert "routing=" in shop.run(exits=1).output
    shop.configure(sink(index, routing="kind"))
    for kind in "abcde":
        shop.add(kind, kind=kind)
    shop.run()
    shop.remove("e")
    shop.database.execute(f"update item set kind = 'a', changed = '{SOON}'")

    shop.run("delta-import")

    assert [(hit["_id"], hit["_routing"]) for hit in index.hits()] == [(n, "a") for n in "abcd"]


def test_rebuild_takes_a_new_mapping_and_moves_every_alias(shop, index, dihd):
    real = type(index)(index.server_url, f"{index.name}-1")
    real.create(settings=SHARDS, aliases={index.name: {}, f"{index.name}-read": {}})
    dihd.home.write(
        "shop/conf/new.json", json.dumps({"mappings": {"properties": {"title": KEYWORD}}})
    )
    shop.add("1")

    shop.run("rebuild", "spare.mapping=new.json")

    (live,) = fetch_json(f"{index.url}-read").values()
    assert live["mappings"]["properties"]["title"] == KEYWORD
    assert live["settings"]["index"]["number_of_shards"] == "4"
    assert (index.ids(), real.ids()) == (["1"], [])


def test_index_that_is_closed_to_writes_fails_the_job(shop, index):
    index.create(settings={"blocks.write": True})
    shop.add("1")

    assert "block" in shop.run(exits=1).output


@only_opensearch
def test_file_of_mappings_that_is_no_object_is_refused(shop, index, home):
    home.write("shop/conf/new.json", '[{"mappings": {}}]')

    assert "must hold an object" in shop.run("rebuild", "spare.mapping=new.json", exits=1).output
