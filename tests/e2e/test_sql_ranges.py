"""On MySQL, keys that lie close together are read as a range, or ahead of time in one scan."""

import random
import re
import threading
from contextlib import closing

import pytest

from tests.e2e.batching import SEEDS, assert_same_answers, entities, run_both_ways
from tests.harness import data_config, wait_until

pytestmark = pytest.mark.parametrize("database", ["mariadb", "mysql9"], indirect=True)

SELECT = rb"\x03select [^\0]*?"  # from the start of a statement, which is thus no EXPLAIN
RANGE = re.compile(SELECT + rb"FORCE INDEX \(.+?\) WHERE \S+ BETWEEN (-?\d+) AND")
SCAN = b"AND 9223372036854775807 AND"

# A type, and the first of 300 keys.
KEYS = [
    ("int", 1),
    ("int", -150),
    ("int(9) zerofill", -20),
    ("tinyint(1)", -150),
    ("bigint", -(2**63) + 1),
    ("bigint", 2**63 - 300),
    ("bigint unsigned", 2**63 - 300),
]
LIMITS = {"int(9) zerofill": range(2**32), "tinyint(1)": range(-128, 128)}
INDEXES = ["k", "k, v", "k, g, v", "g, k", "k, v desc", "k desc", "k desc, v"]
SHAPES = [
    "select id as OUT from c where KEY",
    "select v as OUT from c where KEY order by id desc",
    "select id as OUT from c where g = 1 and KEY",
    "select id as OUT from c where (KEY) and (g = 1 or v = 2) order by v",
    "select id as OUT, v from c where KEY and v between 1 and 7 order by 2 desc -- note",
    "select *, id as OUT from c where KEY order by g",
    "select id as OUT, v from c where KEY having v > 3",
    "select id as OUT, -v as k from c where KEY",
    "select id as OUT from c ignore index (primary) where KEY",
    "select (select count(*) from p where num = k) as OUT from c where KEY order by id",
    "select id as OUT from merged c where KEY order by id",
]
CONDITIONS = ["k = ${p.num}", "c.k = '${p.num}'", "${p.num} = `k`", "k in (${p.num})"]


@pytest.fixture
def proxy(database, make_proxy):
    return make_proxy(database.port)


@pytest.fixture
def source(database, proxy):
    return database.through(proxy.port).data_source_xml


def range_starts(proxy):
    return [int(first) for first in RANGE.findall(bytes(proxy.requests))]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_range_gives_the_rows_of_each_key(dihd, home, database, proxy, source, seed):
    chance = random.Random(seed)
    database.execute("create table p (id int primary key, num bigint)")
    for kind, first in chance.sample(KEYS, 3):
        numbers = range(first, first + 300)
        storable = [n for n in numbers if n in LIMITS.get(kind, numbers)]
        wanted = [n for n in numbers if chance.random() < 0.8]
        wanted[100:] = chance.sample(wanted[100:], len(wanted) - 100)
        database.execute(
            "delete from p",
            f"create table c (id int primary key, k {kind}, g int, v int,"
            f" key `odd ``name` ({chance.choice(INDEXES)}))",
            "create or replace view merged as select id, k from c",
        )
        database.insert("p", list(enumerate([*wanted, wanted[-1], None])))
        ids = chance.sample(range(10_000), 900)
        database.insert("c", [(n, chance.choice(storable), n % 3, n * 7 % 10) for n in ids])
        database.execute("analyze table c")
        queries = [shape.replace("KEY", chance.choice(CONDITIONS)) for shape in SHAPES]
        proxy.requests.clear()

        _, docs = run_both_ways(dihd, home, source, queries)

        assert len(range_starts(proxy)) > 1, kind
        assert sum("out0" in doc for doc in docs) > 100, kind
        database.execute("drop table c")


def make_family(database, parents, indexes="key (k)", options=""):
    """Each parent has about three children, which are scattered over their table."""
    database.execute(
        "create table p (id int primary key)",
        f"create table c (id int primary key, k int, g int, v int, body text, {indexes}) {options}",
    )
    chance = random.Random(1)
    database.insert("p", [(n,) for n in range(1, parents + 1)])
    children = range(3 * parents)
    database.insert("c", [(n, chance.randint(1, parents), n % 2, n % 7, "x") for n in children])
    database.execute("analyze table c")


def test_the_rows_of_a_gap_are_not_fetched(dihd, home, database, proxy, source):
    make_family(database, 200)
    database.execute("delete from p where id = 150", "update c set g = 2 where k = 150")
    assert database.query("select id from c where k = 150")
    fails_in_gap = "select cot(g - 2) as OUT from c where k = ${p.id} order by id"

    (few, _), _ = run_both_ways(dihd, home, source, [fails_in_gap])

    assert 85 in range_starts(proxy)
    assert few == 5


@pytest.mark.parametrize(
    ("indexes", "options", "rest"),
    [
        pytest.param("key (k, v)", "", "and v = 3", id="constant-after-key"),
        pytest.param("key (k, body(1))", "", "", id="prefix"),
        pytest.param("key (k)", "", "having id > 300", id="having"),
        pytest.param("key (k)", "", "and k in (select id from p) order by id", id="subquery"),
        pytest.param("key (k)", "engine = MyISAM", "", id="myisam"),
        pytest.param("key (k)", "partition by hash (id) partitions 3", "order by v", id="parts"),
    ],
)
def test_what_a_range_might_get_wrong_is_left_to_the_join(
    dihd, home, database, proxy, source, indexes, options, rest
):
    make_family(database, 200, indexes, options)

    (few, _), _ = run_both_ways(
        dihd, home, source, ["select id as OUT, id from c where k = ${p.id} " + rest]
    )

    assert range_starts(proxy) == []
    assert few == 5


def test_an_import_outlives_the_index_of_its_ranges(dihd, home, database, proxy, source):
    make_family(database, 1500)
    rename = "alter table c rename index k to other"
    proxy.set_trap(rb"BETWEEN 341 AND", 1, lambda: database.execute(rename))

    (few, _), _ = run_both_ways(dihd, home, source, ["select id as OUT from c where k = ${p.id}"])

    assert not proxy.remove_trap()
    assert few < 10


PARENTS = 9000
GATE = 7000
PLAIN = "select body as `$x`, id as OUT from c where k = ${p.id}"


class HeldImport:
    """Its parents stop coming at GATE until it is told to go on."""

    def __init__(self, dihd, home, database, cleanup):
        self._dihd, self._home = dihd, home
        self._lock = database.name
        self._holder = cleanup.enter_context(closing(database.connect())).cursor()

    def start(self, source, queries, last_parents="", stream=""):
        self._queries = queries
        self._holder.execute("select get_lock(%s, 0)", [self._lock])
        wait = f"if(id = {GATE}, get_lock('{self._lock}', 600), 0) as `$gate`"
        parents = f"select id, space(100) as `$pad`, {wait} from p{last_parents}"
        for batch, extra in (("true", stream), ("false", "")):
            entity = entities(queries, batch, parents).removesuffix("</entity>")
            self._home.add_core(batch, data_config(f"{entity}{extra}</entity>", source))
        self.daemon = self._dihd.serve("--log-level", "debug")
        self.daemon.send("true", "full-import")

    def await_log(self, words):
        wait_until(lambda: words in self.daemon.log, f"the log to say {words}")

    def finish(self):
        self._holder.execute("select release_lock(%s)", [self._lock])
        assert self.daemon.wait("true").outcome == "completed"
        self.daemon.complete("false")
        docs = [self.daemon.docs(core) for core in ("true", "false")]
        assert len(docs[0]) == PARENTS
        assert_same_answers(*docs, self._queries)


@pytest.fixture
def held(dihd, home, database, cleanup):
    return HeldImport(dihd, home, database, cleanup)


@pytest.mark.parametrize(
    ("index", "rest"), [("k desc, v", ""), ("k, v desc", ""), ("k", " and g = 1 order by v desc")]
)
def test_rows_that_are_read_ahead_are_those_of_each_key(held, database, proxy, source, index, rest):
    make_family(database, PARENTS, f"key ({index})")
    database.execute(f"insert into c values (-1, {PARENTS}, 1, 0, 'x')")

    held.start(source, [PLAIN + rest])
    held.await_log("have been read ahead")
    held.finish()

    assert max(range_starts(proxy)) < GATE


def test_keys_that_were_wound_past_are_asked_for_again(held, database, proxy, source):
    """It happens when their rows overfill a page, and when they come out of order."""
    make_family(database, PARENTS)
    database.execute("update c set body = repeat('x', 60000) where k between 7400 and 7470")
    backwards = "select id, '', 0 from p where id between 5000 and 6500"

    held.start(source, [PLAIN], f" where id not between 5000 and 6500 union all {backwards}")
    held.await_log("have been read ahead")
    held.finish()

    assert any(GATE < first < 7470 for first in range_starts(proxy))
    assert any(5000 <= first <= 6500 for first in range_starts(proxy))


def test_rows_of_keys_that_are_newer_than_the_scan_are_found(held, database, source):
    make_family(database, PARENTS)
    database.execute(
        "create table late as select * from c where k > 8900", "delete from c where k > 8900"
    )

    held.start(source, [PLAIN])
    held.await_log("have been read ahead")
    database.execute("insert into c select * from late")
    held.finish()


def test_rows_that_were_read_ahead_do_not_undo_what_a_stream_wrote(held, database, source):
    make_family(database, PARENTS)
    database.execute(
        "create table dihd_queue (seq serial primary key, entity text, pk text, op text)"
    )

    held.start(source, [PLAIN], stream='<stream type="queue"/>')
    held.await_log("have been read ahead")
    database.execute(
        "insert into c values (-1, 8000, 0, 0, 'x')",
        "insert into dihd_queue (entity, pk, op) values ('p', '8000', 'U')",
    )
    wait_until(lambda: not database.query("select seq from dihd_queue"))
    held.finish()


def test_a_scan_that_breaks_off_costs_no_row(held, database, proxy, source):
    make_family(database, PARENTS)
    database.execute(
        "update c set body = 'halfway' where k between 7990 and 8000",
        "update c set body = repeat('x', 8000) where k > 8000",
    )

    def kill_scan():
        scans = "select id from information_schema.processlist where db = database() and id <> "
        for (session,) in database.query(scans + "connection_id() order by id desc limit 1"):
            database.execute(f"kill {session}")

    proxy.set_trap(rb"halfway", 1, kill_scan)

    held.start(source, [PLAIN])
    held.await_log("were not read ahead")
    held.finish()


def test_an_import_runs_one_scan_at_a_time_and_does_not_wait_for_it(
    dihd, home, database, proxy, source
):
    make_family(database, PARENTS)
    home.add_core("c", data_config(entities([PLAIN] * 3, "true"), source))
    daemon = dihd.serve("--log-level", "debug")
    has_ended = threading.Event()
    proxy.set_trap(SELECT + SCAN, 1, lambda: has_ended.wait(600))

    daemon.complete("c")
    has_ended.set()

    assert sum(len(doc.get("out2", [])) for doc in daemon.docs("c")) == 3 * PARENTS
    assert re.findall(r"its rows .*read ahead.*", daemon.log) == [
        "its rows were not read ahead: aborted"
    ]


def test_no_scan_sorts_far_more_than_it_selects(dihd, home, database, proxy, source):
    make_family(database, PARENTS)
    rests = ["order by body", "order by 1", "order by OUT", "order by v + g", "and BODY <> ''"]
    queries = ["select id as OUT from c where k = ${p.id} " + rest for rest in rests]
    home.add_core("c", data_config(entities(queries, "true"), source))

    dihd.serve().complete("c")

    assert sum(first > GATE + 1000 for first in range_starts(proxy)) >= len(queries)
    assert SCAN not in proxy.requests


def test_nothing_is_read_ahead_for_a_delta_or_on_one_connection(dihd, home, database, proxy):
    make_family(database, PARENTS)
    delta = 'name="p" pk="id" deltaQuery="select id from p"'
    entity = entities([PLAIN], "true", "select id from p").replace('name="p"', delta)
    one, many = (database.through(proxy.port).data_source(connections=n) for n in "12")
    home.add_core("one", data_config(entity, one))
    home.add_core("own", data_config(entity.replace("batch=", 'connections="1" batch='), many))
    home.add_core("many", data_config(entity, many))
    daemon = dihd.serve()

    daemon.complete("one")
    daemon.complete("own")
    assert daemon.complete("one", "delta-import").added == PARENTS
    assert daemon.complete("many", "delta-import").added == PARENTS
    assert SCAN not in proxy.requests
    daemon.complete("many")
    assert SCAN in proxy.requests
