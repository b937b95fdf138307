"""A large import into an empty index spares it the refreshes that no search asks for."""

import pytest

from tests.e2e.remote_support import gateway, sink
from tests.harness import Response, data_config, wait_until
from tests.harness.client import fetch_json

MANY = 40_001
IDLE_AFTER, DIHDS_OWN = "index.search.idle.after", "1001ms"
NUMBERS = f"""<entity name="n" query="with recursive n(id) as
    (select 1 union all select id + 1 from n where id &lt; {MANY}) select id from n"/>"""


def settings_of(index):
    (only,) = fetch_json(f"{index.url}/_settings?flat_settings=true").values()
    return only["settings"]


class Filling:
    """Imports the numbers through a gateway, which reads the settings as the last one passes."""

    def __init__(self, dihd, database, http_server, index):
        self.dihd, self.database, self.http_server, self.index = dihd, database, http_server, index
        self.settings_meanwhile = None

    def configure(self, intercept=lambda _: None, through=None):
        def watch(request, _):
            if f'"_id":"{MANY}"'.encode() in request.body:
                self.settings_meanwhile = settings_of(self.index)
            return intercept(request)

        url = gateway(self.http_server, through or self.index, watch)
        config = data_config(NUMBERS, self.database.data_source_xml, sink(self.index, url))
        self.dihd.home.add_core("numbers", config)

    def run(self, *params):
        result = self.dihd.run("numbers", "full-import", *params)
        assert result.returncode == 0, result.output
        return result

    @property
    def changes_of_settings(self):
        return [each for each in self.http_server.requests if each.path.endswith("/_settings")]


@pytest.fixture
def index(request, make_index):
    return make_index(getattr(request, "param", "opensearch3"))


@pytest.fixture
def filling(dihd, sqlite_db, http_server, index):
    filling = Filling(dihd, sqlite_db, http_server, index)
    filling.configure()
    return filling


@pytest.mark.parametrize("index", ["opensearch2", "opensearch3", "elasticsearch8"], indirect=True)
def test_missing_index_rests_while_it_is_filled_and_no_longer(filling, index):
    filling.run("clean=false")

    assert filling.settings_meanwhile[IDLE_AFTER] == DIHDS_OWN
    assert IDLE_AFTER not in settings_of(index)
    assert index.count() == MANY


@pytest.mark.parametrize("own", [{"index.refresh_interval": "1s"}, {IDLE_AFTER: "10m"}])
def test_sites_own_setting_is_left_alone(filling, index, own):
    index.create(settings=own)
    before = settings_of(index)

    filling.run()

    assert filling.settings_meanwhile == before == settings_of(index)


def test_index_that_holds_documents_is_left_alone(filling, index):
    index.post([{"id": "1"}])

    filling.run()

    assert IDLE_AFTER not in filling.settings_meanwhile
    assert filling.changes_of_settings == []


def test_setting_goes_to_the_index_and_not_to_where_its_alias_may_lead(filling, index):
    alias = type(index)(index.server_url, f"{index.name}_alias")
    index.create(aliases={alias.name: {}})
    filling.configure(through=alias)

    filling.run()

    assert [each.path for each in filling.changes_of_settings] == [f"/{index.name}/_settings"] * 2


def test_what_a_killed_job_left_hides_nothing_and_goes_with_the_next_commit(filling, index, dihd):
    def stall_at_the_end(_):
        return Response("busy", 503) if filling.settings_meanwhile else None

    filling.configure(stall_at_the_end)
    daemon = dihd.serve()
    daemon.send("numbers", "full-import")
    wait_until(lambda: filling.settings_meanwhile, "the last document")
    daemon.kill()
    assert settings_of(index)[IDLE_AFTER] == DIHDS_OWN
    fetch_json(f"{index.url}/_doc/unrefreshed", {}, method="PUT")
    wait_until(lambda: index.count("_id:unrefreshed") == 1, "a search to find it")

    filling.configure()
    filling.run("rows=1")

    assert IDLE_AFTER not in settings_of(index)


@pytest.mark.parametrize("status", [403, 503])
def test_refusal_of_the_setting_is_no_error(filling, index, status):
    filling.configure(lambda r: Response("no", status) if r.path.endswith("/_settings") else None)

    filling.run()

    assert len(filling.changes_of_settings) == 1
    assert index.count() == MANY
