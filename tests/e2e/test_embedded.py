"""Searching the embedded index."""

import random
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pysolr
import pytest

from tests.harness import data_config
from tests.harness.index import solr_documents

CORE = "shop"
SCHEMA = """<schema name="shop" version="1.6">
  <uniqueKey>id</uniqueKey>
  <fieldType name="string" class="solr.StrField" sortMissingLast="true"/>
  <fieldType name="int" class="solr.IntPointField" docValues="true" sortMissingLast="true"/>
  <fieldType name="long" class="solr.LongPointField" docValues="true"/>
  <fieldType name="text" class="solr.TextField">
    <analyzer><tokenizer name="standard"/><filter name="lowercase"/></analyzer>
  </fieldType>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <field name="id" type="string" required="true"/>
  <field name="name" type="text"/>
  <field name="kind" type="string"/>
  <field name="stock" type="int"/>
</schema>"""
BOATS = [
    (1, "Red rowing boat", "Small Boat", 3),
    (2, "Boat, boat and red BOAT", "toy", 10),
    (3, "Crème brûlée 東京都", "food", None),
    (4, "rowing machine for the long winter, when no boat can leave the harbour", None, -2),
]
WORDS = ["oar", "oak", "sail", "salt", "mast"]


@pytest.fixture
def serve(dihd, home, sqlite_db):
    def serve(rows, schema=SCHEMA, **params):
        sqlite_db.execute("create table item (id int, name text, kind text, stock int)")
        sqlite_db.insert("item", rows)
        entity = '<entity name="item" query="select * from item"/>'
        files = {"schema.xml": schema} if schema else {}
        home.add_core(CORE, data_config(entity, sqlite_db.data_source_xml), files)
        daemon = dihd.serve()
        daemon.complete(CORE, **params)
        return daemon

    return serve


def select(daemon, **params):
    return daemon.fetch(f"/solr/{CORE}/select", params=params)


def ranked_ids(daemon, **params):
    return "".join(doc["id"] for doc in select(daemon, **params).json["response"]["docs"])


def test_pysolr_reads_ranked_results_by_get_and_by_post(serve):
    solr = pysolr.Solr(f"{serve(BOATS).url}/solr/{CORE}")

    results = solr.search("boat", fl="id,score")
    long_query = solr.search(" OR ".join(f"id:{n}" for n in range(3, 400)), sort="id desc", rows=1)

    assert [doc["id"] for doc in results] == ["2", "1", "4"]
    assert results.docs[0]["score"] > results.docs[1]["score"] > 0
    assert (long_query.hits, [doc["stock"] for doc in long_query]) == (2, [-2])


@pytest.mark.parametrize("schema", [SCHEMA, None], ids=["schema", "schemaless"])
def test_queries_find_what_they_say(serve, schema):
    daemon = serve(BOATS, schema)
    expected = {
        "ROWING": "14",
        '"rowing boat"': "1",
        'name:"boat rowing"': "",
        "name:row*": "14",
        "name:CRÈME": "3",
        "name:東京": "3",
        "name:(red machine) -kind:toy": "14",
        "red AND NOT rowing": "2",
        "red && & && rowing": "1",
        r"kind:Small\ Boat": "1",
        r"kind:\u0074oy": "2",
        r"{!df=kind v='\u0074oy\n'}": "2",
        "machine\u3000kind:toy": "24",
        "kind:Sm*": "1",
        "kind:[g TO *]": "2",
        "kind:*": "123",
        "-kind:*": "4",
        "name:*": "1234",
        "stock:10": "2",
        r"stock:\-2": "4",
        "stock:[-2 TO 10}": "14",
        "stock:{3 TO *]": "2",
        "id:{2 TO *}": "34",
        "{!lucene q.op=AND df=name}red rowing": "1",
        "*": "1234",
    }
    assert {q: "".join(daemon.ids(CORE, q)) for q in expected} == expected


def test_string_fields_match_whole_and_long_values_exactly(serve):
    daemon = serve([*BOATS, (5, "", "x" * 500 + "a", 0), (6, "", "x" * 500 + "b", 0)])
    assert daemon.ids(CORE, "kind:Small") == []
    assert daemon.ids(CORE, "kind:" + "x" * 500 + "b") == ["6"]


def test_long_query_scores_as_the_sum_of_its_terms(serve):
    daemon = serve([(n, f"w{n} w{n % 70} " + "w3 " * (n % 3), "k", 0) for n in range(200)])

    def scores(words):
        found = select(daemon, q=" ".join(words), fl="id,score", rows=200).json["response"]["docs"]
        return Counter({document["id"]: document["score"] for document in found})

    words = [f"w{n}" for n in range(90)]
    in_parts = scores(words[:30]) + scores(words[30:60]) + scores(words[60:])
    assert scores(words) == pytest.approx(in_parts, rel=1e-5)


def test_long_decimal_keeps_its_digits_and_compares_as_a_number(dihd, home, postgres_db):
    query = "select n as id, n * 10 / 3.0 as share from generate_series(1, 10, 3) n"
    home.add_core(
        CORE, data_config(f'<entity name="n" query="{query}"/>', postgres_db.data_source_xml)
    )
    daemon = dihd.serve()
    daemon.complete(CORE)

    assert daemon.docs(CORE, "share:[1 TO 5]") == [{"id": "1", "share": "3.3333333333333333"}]
    assert ranked_ids(daemon, q="*:*", sort="share desc") == "10741"


def test_parameters_filter_sort_and_page(serve):
    daemon = serve(BOATS)
    assert ranked_ids(daemon, q="*:*", sort="stock desc") == "2143"
    assert ranked_ids(daemon, q="*:*", sort="stock asc", start=1, rows=2) == "12"
    assert ranked_ids(daemon, q="*:*", start=3) == "4"
    assert ranked_ids(daemon, q="*:*", fq=["name:boat", "stock:[0 TO *]"]) == "12"
    assert ranked_ids(daemon, q="toy", df="kind") == "2"
    assert ranked_ids(daemon, q="red rowing", **{"q.op": "AND"}) == "1"
    assert select(daemon, q="id:1", fl="k*,id").json["response"]["docs"] == [
        {"id": "1", "kind": "Small Boat"}
    ]
    xml = ElementTree.fromstring(select(daemon, q="id:2", wt="xml").text)
    assert xml.findtext("result/doc/str[@name='kind']") == "toy"


@pytest.mark.parametrize("sort", ["_docid_ asc", "stock desc, id asc", "score desc, id desc"])
def test_cursor_gives_what_one_long_answer_does(serve, sort):
    daemon = serve([(n, "oar " * (n % 5 + 1), "k", n % 7) for n in range(3000)])
    whole = select(daemon, q="oar", sort=sort, rows=2**31 - 1).json["response"]["docs"]
    paged, marks = [], [None, "*"]
    while marks[-1] != marks[-2]:
        page = select(daemon, q="oar", sort=sort, rows=700, cursorMark=marks[-1]).json
        paged += page["response"]["docs"]
        marks.append(page["nextCursorMark"])
    assert len(whole) == 3000
    assert paged == whole


@pytest.mark.parametrize("schema", [SCHEMA, None], ids=["schema", "schemaless"])
def test_page_of_many_matches_is_that_part_of_the_whole_order(serve, schema):
    rng = random.Random(3)
    kinds = [None, "", "\x01", *WORDS, *("x" * length for length in (111, 112, 113, 140))]

    def row(n):
        kind = rng.choice(kinds)
        ending = rng.choice(["", str(rng.randrange(500))])
        stock = rng.choice([n, rng.randrange(-50, 50), None])
        return n, rng.choice(WORDS), kind and kind + ending, stock

    daemon = serve([row(n) for n in range(6000)], schema)
    for q in ["*:*", "name:oar", "stock:[3000 TO *]", "-kind:[* TO x]"]:
        for first in ["kind asc", "kind desc", "stock asc", "stock desc", "id desc"]:
            asked = {"q": q, "sort": f"{first}, id asc", "fl": "id"}
            whole = select(daemon, **asked, rows=30000).json["response"]["docs"]
            page = select(daemon, **asked, start=40, rows=10).json["response"]["docs"]
            assert page == whole[40:50], asked
            at = rng.randrange(len(whole))
            mark = select(daemon, **asked, rows=at, cursorMark="*").json["nextCursorMark"]
            page = select(daemon, **asked, rows=25, cursorMark=mark).json["response"]["docs"]
            assert page == whole[at : at + 25], (asked, at)


def test_filters_are_exact_when_few_of_many_documents_are_left(serve):
    def name(n):
        return "oar rare" if n % 9001 == 7 else "oar" if n % 3 else "sail"

    rows = [(n, name(n), "k", n % 1000) for n in range(30000)]
    daemon = serve(rows)
    assert daemon.ids(CORE, "name:rare AND name:oar") == ["18009", "27010", "7", "9008"]
    assert daemon.ids(CORE, "name:rare AND stock:{8 TO *]") == ["18009", "27010"]
    assert daemon.ids(CORE, "+name:rare -stock:[* TO 8] -id:27*") == ["18009"]


def test_many_ids_are_still_replaced_and_deleted(serve, sqlite_db):
    daemon = serve([(n * 7919 % 25000, "oar", "k", 0) for n in range(25000)])
    for change in ["delete from item where id >= 6000", *["update item set stock = stock + 1"] * 3]:
        sqlite_db.execute(change)
        daemon.complete(CORE, clean="delete" in change, forceClean=True)
    counts = [select(daemon, q=q).json["response"]["numFound"] for q in ("*:*", "stock:3")]
    assert counts == [6000, 6000]


def test_index_of_the_first_format_is_searched_and_then_written(dihd, home, sqlite_db, tmp_path):
    folder = tmp_path / "state/index"
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "first.sqlite")) as first:
        first.executescript(Path(__file__).with_name("embedded_format_1.sql").read_text())
    (folder / f"{CORE}.db").symlink_to("first.sqlite")
    entity = """<entity name="item" query="select 1 id, 'Blue boat' name"/>"""
    home.add_core(CORE, data_config(entity, sqlite_db.data_source_xml))
    daemon = dihd.serve("--state", folder.parent)

    def names(q):
        return [document.get("name") for document in daemon.docs(CORE, q)]

    assert names("*:*") == ["Red boat", "Oar", "Crème 東京", None]
    assert names("boat OR stock:[* TO 0]") == ["Red boat", "Crème 東京"]
    daemon.complete(CORE, clean=False)
    assert names("*:*") == ["Blue boat", "Ash oar", "Crème 東京"]


def test_what_it_lacks_gets_a_400_that_names_it(serve):
    daemon = serve(BOATS)
    for params, words in [
        ({"q": "boat~2"}, "fuzzy"),
        ({"q": "boat^2"}, "boosts"),
        ({"q": "b?at"}, "wildcards"),
        ({"q": "*oat"}, "wildcards"),
        ({"q": "name:/b.*/"}, "regular expressions"),
        ({"q": "{!edismax}boat"}, "edismax"),
        ({"q": "(boat"}, "parenthesis"),
        ({"q": '"boat'}, "quote"),
        ({"q": "boat AND"}, "missing"),
        ({"q": "(boat AND)"}, "missing"),
        ({"q": "boat NOT NOT red"}, "missing"),
        ({"q": r"\u00g1"}, "four hex digits"),
        ({"TZ": "Asia/Tokyo"}, "TZ"),
        ({"q": "colour:red"}, "undefined field colour"),
        ({"q": "stock:many"}, "whole number"),
        ({"q": "(" * 300 + "a" + ")" * 300}, "256"),
        ({"q": "a " * 5000}, "too many clauses"),
        ({"q": "{!v=$q}"}, "256"),
        ({"facet": "true"}, "facet"),
        ({"defType": "dismax"}, "dismax"),
        ({"sort": "stock"}, "asc or desc"),
        ({"sort": "div(stock,2) asc"}, "functions"),
        ({"fl": "sum(stock,1)"}, "functions"),
        ({"rows": -1}, "rows"),
        ({"cursorMark": "*"}, "cursorMark"),
        ({"wt": "csv"}, "csv"),
    ]:
        reply = select(daemon, **{"q": "*:*", **params})
        assert (reply.status, words in reply.text) == (400, True), (params, reply.text)


def test_uncommitted_import_survives_a_kill_and_shows_at_the_next_commit(serve, sqlite_db):
    daemon = serve(BOATS, commit=False)
    assert daemon.ids(CORE) == []
    daemon.kill()
    daemon.start()
    assert daemon.ids(CORE) == []

    sqlite_db.execute("delete from item")
    daemon.complete(CORE, clean=False)

    assert daemon.ids(CORE) == ["1", "2", "3", "4"]


def random_rows(rng):
    def words():
        return " ".join(rng.choices(WORDS, k=rng.randint(1, 4)))

    return [
        (n, words(), rng.choice([*WORDS, None]), rng.choice([*range(-3, 4), None]))
        for n in range(60)
    ]


def random_query(rng, rows, depth):
    """A query, and the ids that it should find."""
    a, b = rng.choices(WORDS, k=2)
    low, high = sorted(rng.choices(range(-4, 5), k=2))
    leaves = [
        (f"name:{a}", lambda name, *_: a in name.split()),
        (f'name:"{a} {b}"', lambda name, *_: f"{a} {b}" in name),
        (f"name:{a[:2]}*", lambda name, *_: f" {a[:2]}" in f" {name}"),
        (f"kind:{a}", lambda _, kind, __: kind == a),
        (f"kind:{{{a} TO *]", lambda _, kind, __: kind is not None and kind > a),
        (f"stock:[{low} TO {high}}}", lambda *row: row[2] is not None and low <= row[2] < high),
        ("stock:*", lambda *row: row[2] is not None),
        ("*:*", lambda *_: True),
    ]
    if depth == 0 or rng.random() < 0.25:
        text, matches = rng.choice(leaves)
        return text, {str(row[0]) for row in rows if matches(*row[1:])}
    (p, ps), (q, qs), (r, rs) = (random_query(rng, rows, depth - 1) for _ in range(3))
    return rng.choice(
        [
            (f"({p} AND {q})", ps & qs),
            (f"({p} OR {q} {r})", ps | qs | rs),
            (f"({p} NOT {q})", ps - qs),
            (f"(+{p} {q} -{r})", ps - rs),
            (f"({p} OR {q} AND {r})", qs & rs),
        ]
    )


def test_random_queries_agree_with_a_model(serve):
    rng = random.Random(1)
    rows = random_rows(rng)
    daemon = serve(rows)
    for _ in range(300):
        query, expected = random_query(rng, rows, 3)
        assert set(daemon.ids(CORE, query)) == expected, query


def test_random_queries_and_sorts_agree_with_solr(serve, make_index, solr9):
    rng = random.Random(2)
    rows = random_rows(rng)
    daemon = serve(rows)
    solr = make_index("solr9", schema=SCHEMA)
    solr.post([dict(zip(("id", "name", "kind", "stock"), row, strict=True)) for row in rows])
    for _ in range(100):
        params = {
            "q": random_query(rng, rows, 2)[0],
            "q.op": rng.choice(["AND", "OR"]),
            "sort": rng.choice(["stock desc", "stock asc", "kind desc"]) + ", id asc",
        }
        assert daemon.docs(CORE, **params) == solr_documents(solr.url, **params), params


@pytest.mark.parametrize(
    ("attribute", "command"),
    [("post", "full-import"), ("pre", "full-import"), ("pre", "sync")],
)
def test_misspelt_field_in_a_negation_deletes_nothing(dihd, home, sqlite_db, attribute, command):
    def run(query):
        entity = f"""<entity name="item" {attribute}ImportDeleteQuery="{query}"
            query="select * from item"/>"""
        home.add_core(CORE, data_config(entity, sqlite_db.data_source_xml))
        return dihd.run(CORE, command)

    sqlite_db.execute("create table item (id int, kind text)")
    sqlite_db.insert("item", [(1, "kept"), (2, "kept"), (3, "other")])
    assert run("-kind:*").returncode == 0
    assert dihd.run(CORE, "full-import").returncode == 0
    sqlite_db.execute("delete from item where id = 1")

    for query in ("-knid:kept", "id:* AND NOT (knid:kept OR id:9)"):
        refused = run(query)
        assert (refused.returncode, '"knid"' in refused.output) == (1, True), refused.output

    assert run("knid:kept OR (-kind:*)").returncode == 0
    assert dihd.serve().ids(CORE) == (["1", "2", "3"] if attribute == "pre" else ["2", "3"])
