"""Copies of `dihd run` that share one import."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import Response, data_config

COUNT = 30
MADE_ID = '<field column="id" template="p-${t.code}"/>'


class Fleet:
    def __init__(self, dihd, index, folder):
        self.dihd, self.index, self.folder = dihd, index, folder

    def configure(self, entity, source):
        self.dihd.home.add_core("shop", data_config(entity, source, self.index.sink_xml))

    def run_share(self, k, *params):
        state = self.folder / f"state-{k}"
        return self.dihd.run("--state", state, "shop", "full-import", f"partition={k}/3", *params)

    def run(self, *params):
        """Gives how many documents each share wrote."""
        with ThreadPoolExecutor() as pool:
            self.results = list(pool.map(lambda k: self.run_share(k, *params), (1, 2, 3)))
        assert [each.returncode for each in self.results] == [0] * 3, self.results
        return [int(each.stdout.split(": ")[1].split()[0]) for each in self.results]


@pytest.fixture
def fleet(dihd, opensearch_index, tmp_path):
    return Fleet(dihd, opensearch_index, tmp_path)


@pytest.fixture
def table(mariadb_db):
    mariadb_db.execute("create table t (n int, code varchar(20))")
    mariadb_db.insert("t", [(n - 10, f"c:{n}") for n in range(COUNT)])
    return mariadb_db


@pytest.mark.parametrize(
    ("attributes", "columns", "fields"),
    [
        ('transformer="TemplateTransformer"', "uuid() as token, code", MADE_ID),
        ('transformer="TemplateTransformer" pk="id"', "'same' as kind, code", MADE_ID),
        ('pk="n, code"', "n, code", ""),
        ('pk="n"', "uuid() as id, n", ""),
    ],
)
def test_rows_are_shared_by_their_key_wherever_it_is_made(
    fleet, table, attributes, columns, fields
):
    entity = f'<entity name="t" {attributes} query="select {columns} from t">{fields}</entity>'
    fleet.configure(entity, table.data_source_xml)

    written = fleet.run()

    assert sum(written) == len({doc["id"] for doc in fleet.index.docs()}) == COUNT
    assert min(written) > 0


def test_rows_with_no_key_go_to_one_share_with_a_warning(fleet, table):
    entity = """<entity name="t" query="select uuid() as token, n from t">
        <entity name="named" query="select code as id from t where n = ${t.n}"/></entity>"""
    fleet.configure(entity, table.data_source_xml)

    assert sorted(fleet.run()) == [0, 0, COUNT]
    assert fleet.index.count() == COUNT
    assert fleet.results[0].stderr.count("set pk") == 1


@pytest.mark.parametrize("key", ["uuid() as id", "cast(UUID() as char(36)) `id`"])
def test_key_that_is_made_up_at_random_is_refused(fleet, table, key):
    entity = f'<entity name="t" pk="id" query="select n, {key} from t"/>'
    fleet.configure(entity, table.data_source_xml)

    result = fleet.run_share(1)

    assert (result.returncode, fleet.index.count()) == (1, 0)
    assert "at random" in result.output


def test_each_file_is_read_by_one_share(fleet, home):
    for n in range(COUNT):
        home.write(f"files/{n}.json", json.dumps([{"id": f"{n}a"}, {"id": f"{n}b"}]))
    entity = f"""<entity name="f" processor="FileListEntityProcessor" baseDir="{home.path}/files"
            fileName="json" rootEntity="false" dataSource="null">
        <entity name="j" processor="JsonEntityProcessor" url="${{f.fileAbsolutePath}}"/></entity>"""
    fleet.configure(entity, '<dataSource type="FileDataSource"/>')

    written = fleet.run()

    assert sum(written) == fleet.index.count() == 2 * COUNT
    assert min(written) > 0


def test_every_share_follows_the_pages_that_a_transformer_names(fleet, http_server):
    def page(request):
        n = int(request.query["after"] or 0) + 1
        return Response(f'<r><e id="{n}" left="{COUNT - n}"/></r>')

    url = http_server.route("/pages", page)
    entity = f"""<entity name="x" processor="XPathEntityProcessor" forEach="/r/e"
            url="{url}?after=${{x.id}}" transformer="RegexTransformer">
        <field column="id" xpath="/r/e/@id"/><field column="left" xpath="/r/e/@left"/>
        <field column="$hasMore" sourceColName="left" regex="^[1-9].*" replaceWith="true"/>
        </entity>"""
    fleet.configure(entity, '<dataSource type="URLDataSource"/>')

    assert fleet.run() == [COUNT // 3] * 3


def test_stamp_of_the_run_lets_a_last_job_clean_without_reading(fleet, table):
    entity = """<entity name="t" query="select n as id, '${dih.request.run}' as run_s from t"
        preImportDeleteQuery="*:* -run_s:${dih.request.run}"/>"""
    fleet.configure(entity, table.data_source_xml)
    fleet.index.post([{"id": "stale", "run_s": "r41"}])
    fleet.run("run=r42")
    assert fleet.index.count() == COUNT + 1

    params = ["run=r42", "rows=0", "clean=true", "forceClean=true"]
    assert fleet.dihd.run("shop", "full-import", *params).returncode == 0

    assert fleet.index.count() == fleet.index.count("run_s:r42") == COUNT
