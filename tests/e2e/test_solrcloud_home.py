"""Homes for a cluster: the join example, and one that `dihd init` copies from it."""

import shutil

import pytest

from tests.e2e.remote_support import SOON, Shop, solrconfig_with
from tests.harness.cache import REPOSITORY
from tests.harness.client import fetch, fetch_json
from tests.harness.servers.solr import SCHEMA

EXAMPLE = REPOSITORY / "examples/join"
JOIN = '{!join method="crossCollection" fromIndex="offers" from="product_id" to="id"}'


@pytest.fixture
def example(home, sqlite_db, solrcloud):
    """Gives the flags that name its database."""
    shutil.copytree(EXAMPLE, home.path, dirs_exist_ok=True)
    sqlite_db.execute(*(EXAMPLE / "join.sql").read_text().split(";"))
    return ["-D", f"db.url={sqlite_db.jdbc_url}"]


def create(make_index, core, edit=lambda text: text, **options):
    schema = edit((EXAMPLE / core / "conf/schema.xml").read_text())
    solrconfig = edit((EXAMPLE / core / "conf/solrconfig.xml").read_text())
    return make_index("solrcloud", name=edit(core), schema=schema, solrconfig=solrconfig, **options)


def test_cluster_and_embedded_index_join_alike(dihd, example, make_index):
    products = create(make_index, "products")
    create(make_index, "offers", **{"router.field": "product_id"})
    for core in ("products", "offers"):
        assert dihd.run(*example, *products.flags, core, "full-import").returncode == 0
    checked = dihd.check(*example, *products.flags)
    assert (checked.returncode, "routed join" in checked.output) == (0, False), checked.output
    embedded = dihd.serve(*example)
    for core in ("products", "offers"):
        embedded.complete(core)

    bargains = fetch_json(f"{products.url}/bargains?q=*:*&sort=id+asc")["response"]["docs"]
    assert [product["id"] for product in bargains] == ["flag", "horn", "lamp", "oar", "rope"]
    for inner in ("price:[* TO 20]", "price:[60 TO *]", "*:*", "id:none"):
        assert products.ids(JOIN + inner) == embedded.ids("products", JOIN + inner)


def test_check_names_what_would_break_the_join(dihd, example, make_index, home):
    def spoil(text):
        # Solr caches a config set by its name, so these get names of their own.
        renamed = text.replace("offers", "plain_offers").replace("products", "plain_products")
        return renamed.replace('"string" docValues="true"', '"string"')

    products = create(make_index, "products", spoil, **{"router.field": "name"})
    create(make_index, "offers", spoil)
    for core in ("products", "offers"):
        (home.path / core).rename(home.path / spoil(core))

    report = dihd.check(*example, *products.flags).output

    assert "router.field=id" in report
    assert "docValues" in report


def test_check_names_the_keys_that_solr_cannot_join(dihd, sqlite_db, make_index):
    schema = SCHEMA.replace('Field"/>', 'Field" docValues="true"/>').replace(
        'BinaryField" docValues="true"', 'BinaryField"'
    )
    offers = make_index("solrcloud", schema=schema)
    pairs = {"a_s": "b_ss", "a_i": "b_l", "a_ss": "id", "a_d": "b_d", "a_l": "id", "b_s": "b_i"}
    joins = {
        key: f"{{!join method=crossCollection fromIndex={offers.name} from={key} to={to} v=*:*}}"
        for key, to in pairs.items()
    }
    handlers = [
        f"""<requestHandler name="/{key}" class="solr.SearchHandler">
        <lst name="defaults"><str name="q">{join}</str></lst></requestHandler>"""
        for key, join in joins.items()
    ]
    products = make_index("solrcloud", schema=schema, solrconfig=solrconfig_with(*handlers))
    for each in (offers, products):
        each.post([{"id": "1", **dict.fromkeys([*pairs, *pairs.values()], "1")}])
    Shop(dihd, sqlite_db).configure(products.sink_xml)

    report = dihd.check().output

    failing = [key for key in pairs if fetch(f"{products.url}/{key}").status != 200]
    assert [key for key in pairs if f'join key "{key}"' in report] == failing
    assert failing == ["a_ss", "a_d", "a_l", "b_s"]


def test_init_from_solr_does_not_pass_over_a_database_option(dihd, http_server):
    result = dihd.call("init", "--home", dihd.home.path, "--from-solr", http_server.url, "--user=x")
    assert (result.returncode, "dihd.sink.user" in result.output) == (2, True)


def test_init_copies_configs_and_each_collections_own_watermarks(
    dihd, sqlite_db, make_index, solrcloud, cleanup, tmp_path
):
    shop = Shop(dihd, sqlite_db)
    shop.configure("")
    shop.add("old")
    shop.add("new", changed=SOON)
    handler = """<requestHandler name="/load" startup="lazy"
      class="org.apache.solr.handler.dataimport.DataImportHandler">
      <lst name="defaults"><str name="config">db/items.xml</str></lst></requestHandler>"""
    files = {
        "db/items.xml": (dihd.home.conf("shop") / "data-config.xml").read_text(),
        "load.properties": "last_index_time=2020-01-01 00\\:00\\:00\n",
    }
    first = make_index("solrcloud", solrconfig=solrconfig_with(handler), files=files)
    second = type(first)(solrcloud.url, f"{first.name}_twin")
    admin = f"{solrcloud.url}/admin/collections?name={second.name}&action="
    fetch_json(f"{admin}CREATE&numShards=1&collection.configName={first.name}")
    cleanup.callback(fetch, admin + "DELETE")
    copy = tmp_path / "copy"

    result = dihd.call("init", "--home", copy, "--from-solr", solrcloud.url)

    assert result.returncode == 0, result.output
    for each in (first, second):
        job = ["--handler", "/load", each.name, "delta-import"]
        assert dihd.call("run", "--home", copy, *each.flags, *job).returncode == 0
    assert (first.ids(), second.ids()) == (["new"], ["new", "old"])
    assert "exists" in dihd.call("init", "--home", copy, "--from-solr", solrcloud.url).output
