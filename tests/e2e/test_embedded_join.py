"""The cross-collection join of the embedded index."""

import json
import shutil
from pathlib import Path

import pytest

from tests.e2e.test_manual import block, shell
from tests.harness import Response, data_config, fetch_json
from tests.harness.cache import REPOSITORY
from tests.harness.dihd import BINARY
from tests.harness.index import solr_documents
from tests.harness.servers.solr import SOLRCONFIG
from tests.harness.servers.solrcloud import SolrCollection

CONFORMANCE_SCHEMA = Path(__file__).parents[1] / "conformance/solr/schema.xml"
CHEAP = "price_i:[* TO 20]"
PRODUCTS = [{"id": str(n), "number_l": n} for n in range(1, 2001)]
OFFERS = [
    {"id": f"o{n}", "product_s": str(n * 7 % 2500), "product_l": n * 7 % 2500, "price_i": n % 50}
    for n in range(3000)
]


def products_offered(is_wanted):
    keys = {offer["product_s"] for offer in OFFERS if is_wanted(offer)}
    return sorted(keys & {product["id"] for product in PRODUCTS})


CHEAP_PRODUCTS = products_offered(lambda offer: offer["price_i"] <= 20)


def join(more="", source="product_s", to="id", index="offers"):
    return f'{{!join method="crossCollection" fromIndex="{index}" from={source} to={to} {more}}}'


@pytest.fixture
def serve(dihd, home, sqlite_db):
    sqlite_db.execute("create table products (id text, number_l int)")
    sqlite_db.execute("create table offers (id text, product_s text, product_l int, price_i int)")
    for core, documents in {"products": PRODUCTS, "offers": OFFERS}.items():
        sqlite_db.insert(core, [tuple(document.values()) for document in documents])
        entity = f'<entity name="row" query="select * from {core}"/>'
        home.add_core(core, data_config(entity, sqlite_db.data_source_xml))

    def serve(allowed=""):
        daemon = dihd.serve("-D", f"dihd.join.allowSolrUrls={allowed}")
        daemon.complete("products")
        daemon.complete("offers")
        return daemon

    return serve


def ids(daemon, q="*:*", **params):
    return [document["id"] for document in daemon.docs("products", q, **params)]


def refusal(daemon, q):
    reply = daemon.fetch("/solr/products/select", params={"q": q})
    return reply.status, reply.json["error"]["msg"]


def test_inner_query_may_be_given_in_each_way(serve):
    daemon = serve()
    assert ids(daemon, join(f'v="{CHEAP}" routed=true')) == CHEAP_PRODUCTS
    assert ids(daemon, join() + CHEAP) == CHEAP_PRODUCTS
    assert ids(daemon, fq=join("v=$inner"), inner=CHEAP) == CHEAP_PRODUCTS
    assert ids(daemon, f"+id:1* -{join('v=$inner')}", inner=CHEAP) == sorted(
        {p["id"] for p in PRODUCTS if p["id"].startswith("1")} - set(CHEAP_PRODUCTS)
    )


def test_string_and_numeric_keys_join_in_any_pairing(serve):
    daemon = serve()
    few = products_offered(lambda offer: offer["price_i"] == 3)
    for source in ("product_s", "product_l"):
        for to in ("id", "number_l"):
            assert ids(daemon, join("", source, to) + CHEAP) == CHEAP_PRODUCTS
            assert ids(daemon, join("", source, to) + "price_i:3") == few


def test_local_join_is_never_stale(serve, sqlite_db):
    daemon = serve()
    assert ids(daemon, join() + CHEAP) == CHEAP_PRODUCTS
    sqlite_db.execute("update offers set price_i = 99 where product_s <> '7'")
    daemon.complete("offers")
    assert ids(daemon, join() + CHEAP) == ["7"]


def test_what_it_cannot_honour_is_refused_by_name(serve, home, sqlite_db, http_server):
    elsewhere = f'<sink type="solr" url="{http_server.url}/solr/stock"/>'
    entity = '<entity name="row" query="select * from offers"/>'
    home.add_core("stock", data_config(entity, sqlite_db.data_source_xml, elsewhere))
    daemon = serve(f"{http_server.url}/allowed")
    for query, words in [
        (join('zkHost="zk:2181"'), "solrUrl"),
        (join("score=max"), "score=max"),
        (join("shards=x"), "shards"),
        (join("ttl=soon"), "ttl"),
        (join(index="missing"), "missing"),
        (join(index="stock"), "solrUrl"),
        (join(f'solrUrl="{http_server.url}/other"'), "allow-list"),
        (join(f'solrUrl="{http_server.url}/allowed/../other"'), "allow-list"),
        (join(f'solrUrl="{http_server.url}/allowed"', index="../other"), "not a name"),
    ]:
        status, message = refusal(daemon, query + CHEAP)
        assert (status, words in message) == (400, True), message
    assert not http_server.requests


def test_remote_that_breaks_off_fails_the_search_and_is_not_cached(serve, http_server):
    page = '{"response":{"docs":[{"product_s":"7"}]},"nextCursorMark":"next"}'
    http_server.route("/solr/offers/select", Response(page), Response("down", 503), Response(page))
    daemon = serve(f"{http_server.url}/solr")
    query = join(f'solrUrl="{http_server.url}/solr"') + CHEAP
    assert refusal(daemon, query)[0] == 503
    assert ids(daemon, query) == ["7"]


def test_remote_dihd_gives_the_keys(serve, dihd, tmp_path):
    remote = f"{serve().url}/solr"
    daemon = dihd.serve("--state", tmp_path / "state", "-D", f"dihd.join.allowSolrUrls={remote}")
    daemon.complete("products")
    assert ids(daemon, join(f'solrUrl="{remote}"', "product_l") + CHEAP) == CHEAP_PRODUCTS


def test_remote_join_that_leads_back_to_itself_is_refused(serve, home):
    daemon = serve()
    home.write("products/core.properties", f"dihd.join.allowSolrUrls={daemon.url}/solr")
    daemon.restart()
    status, message = refusal(
        daemon, join(f'solrUrl="{daemon.url}/solr" v=$q', "id", "id", "products")
    )
    assert (status, "more than 2 deep" in message) == (400, True), message


def test_keys_from_solr_are_cached_for_the_ttl(serve, solr_core, solr9):
    solr_core.post(OFFERS)
    daemon = serve(solr9.url)

    def query(more="", source="product_s"):
        return join(f'solrUrl="{solr9.url}/" {more}', source, index=solr_core.name) + CHEAP

    assert ids(daemon, query()) == ids(daemon, query(source="product_l")) == CHEAP_PRODUCTS
    assert "undefined field" in refusal(daemon, query(source="typo"))[1]
    solr_core.delete("*:*")
    solr_core.commit()
    daemon.complete("products")
    assert ids(daemon, query()) == CHEAP_PRODUCTS
    assert ids(daemon, query("ttl=0")) == []


def test_defaults_of_a_remote_search_handler_choose_no_keys(serve, make_index, solr9):
    handler = """class="solr.SearchHandler"><lst name="defaults"><str name="defType">dismax</str>
      <str name="qf">id</str><str name="fq">price_i:0</str></lst></requestHandler>"""
    offers = make_index(
        "solr9", solrconfig=SOLRCONFIG.replace('class="solr.SearchHandler"/>', handler)
    )
    first_page = [{"id": f"a{n}", "product_s": "none", "price_i": 1} for n in range(50_000)]
    offers.post(first_page + OFFERS)

    query = join(f'solrUrl="{solr9.url}"', index=offers.name) + CHEAP

    assert ids(serve(solr9.url), query) == CHEAP_PRODUCTS


def test_remote_decimal_key_equals_a_whole_number(serve, home, http_server):
    home.write("products/conf/schema.xml", CONFORMANCE_SCHEMA.read_text())
    page = '{"response":{"docs":[{"k":7.0},{"k":8.5}]},"nextCursorMark":"*"}'
    http_server.route("/solr/offers/select", Response(page))
    query = join(f'solrUrl="{http_server.url}/solr"', "k", "number_l") + CHEAP
    assert ids(serve(f"{http_server.url}/solr"), query) == ["7"]


def test_solrcloud_gives_the_same_ids(serve, make_index, solrcloud):
    with_doc_values = CONFORMANCE_SCHEMA.read_text().replace(
        'class="solr.StrField"', 'class="solr.StrField" docValues="true"'
    )
    offers, products = (
        make_index("solrcloud", schema=with_doc_values, numShards=2) for _ in range(2)
    )
    offers.post(OFFERS)
    products.post(PRODUCTS)
    daemon = serve(solrcloud.url)

    on_cluster = solr_documents(products.url, join("v=$c", index=offers.name), c=CHEAP)
    remote = join(f'solrUrl="{solrcloud.url}"', index=offers.name) + CHEAP

    assert [document["id"] for document in on_cluster] == CHEAP_PRODUCTS
    assert ids(daemon, join() + CHEAP) == ids(daemon, remote) == CHEAP_PRODUCTS


def test_example_runs_on_a_cluster_as_the_manual_shows(solrcloud, cleanup, tmp_path):
    shutil.copytree(REPOSITORY / "examples/join", tmp_path / "examples/join")
    products, offers = (SolrCollection(solrcloud.url, name) for name in ("products", "offers"))
    cleanup.callback(products.drop)
    cleanup.callback(offers.drop)
    ours = {"http://localhost:8983/solr": solrcloud.url, "dihd run": f"{BINARY} run"}
    *commands, search = block("docs/indexes.md", "bargains", ours).splitlines()

    shell("\n".join(commands), tmp_path)
    found = json.loads(shell(f"{commands[0]}\n{search}", tmp_path))["response"]["docs"]

    assert sorted(each["id"] for each in found) == ["flag", "horn", "lamp", "oar", "rope"]
    caches = fetch_json(f"{offers.url}/admin/mbeans?stats=true&key=hash_product_id&json.nl=map")
    stats = caches["solr-mbeans"]["CACHE"]["hash_product_id"]["stats"]
    assert stats["CACHE.searcher.hash_product_id.lookups"] > 0, "shards asked for a hash range"
