"""A batch gives just what the query as written gives, whatever the tables hold."""

import random

import pytest

from tests.e2e.batching import REQUESTS, SEEDS, run_both_ways
from tests.harness import data_config

WORDS = [
    "a",
    "A",
    "a ",
    "á",
    "ä",
    "ae",
    "ß",
    "ss",
    "b",
    "B",
    "o'x",
    'q"',
    "\\",
    "7",
    "07",
    "ab",
    "",
]
RARE_WORDS = ["€", "✓", "𝄞", "😀", "abcdefgh", "abcd" * 80, "t\tb", None]
NUMBERS = [0, 1, 2, 3, 7, -1, 127]
RARE_NUMBERS = [128, 2**31, 2**53 + 1, -(2**63), None]
KEY_TYPES = {
    "mysql": {
        "text": [
            "varchar(4) collate utf8mb4_general_ci",
            "varchar(4) collate utf8mb4_unicode_ci",
            "varchar(4) collate utf8mb4_bin",
            "char(4) collate utf8_general_ci",
            "varchar(4) collate latin1_swedish_ci",
            "varchar(4) collate latin1_german2_ci",
        ],
        "number": ["int", "tinyint", "bigint", "decimal(8, 2)", "smallint"],
    },
    "postgres": {
        "text": ["text", "varchar(4)", "char(4)", 'text collate "C"'],
        "number": ["int", "bigint", "smallint", "numeric(8, 2)"],
    },
    "sqlite": {
        "text": ["text", "text collate nocase", "text collate rtrim", "numeric", ""],
        "number": ["integer", "real", "text", ""],
    },
}

# Every database batches these. KEY is a condition, and OUT the label of what is compared.
BATCHED = [
    "select v as OUT from c where KEY order by id",
    "select v as OUT from c where KEY and v between 1 and 7 order by g desc, id desc;",
    "select id as OUT from c where (KEY) and (g = 1 or g = 2) order by 1 -- note",
    "select distinct g as OUT from c where KEY order by g",
    "select count(*) as OUT from c where KEY",
    "select sum(v) as OUT from c where v > 2 and KEY",
    "select max(v) as OUT, g from c where KEY group by g having count(*) > 1 order by g",
    "select d.id as OUT from d join c on c.g = d.g where KEY order by c.id, d.id",
    "select d.id as OUT from c left join d on c.g = d.g and d.id > 2 where KEY order by c.id, 1",
    "select d.id as OUT from d join c on c.g = d.g and KEY order by c.id, d.id",
    "select e.id as OUT from d join c on KEY left join d e on e.id = v where d.id = c.g order by 1",
    "select c.*, id as OUT from c where KEY order by id",
    "select (select count(*) from d where d.g = c.g) as OUT from c where KEY order by id",
    "select case when v > 3 and g = 1 then 'x' else 'y' end as OUT from c where KEY order by id",
]
# Only some do.
OTHERS = [
    "select v as OUT from c where KEY order by id desc limit 2",
    "select id as OUT from c where KEY or v = 9 order by id",
    "select id as OUT from c where not KEY order by id",
    "select id as OUT from c where KEY union select 0 order by 1",
    "select row_number() over (order by id) as OUT from c where KEY order by id",
    "select count(*) as OUT from c where KEY having count(*) = 0",
    "select d.id as OUT from d left join c on c.g = d.g and KEY where c.id is null order by 1",
    "select d.id as OUT from d join c on KEY right join d e on e.id = v order by 1",
    "select id as OUT from d where id not in (select v from c where KEY) order by id",
    "select count(*) as OUT from d where id = (select g from c where KEY order by id limit 1)",
    "select id as OUT from c where v > (select min(v) from c where KEY) order by id",
]
MYSQL_BATCHED = [
    "select id as OUT from c where KEY order by g",
    "select length(group_concat(id)) as OUT from c where KEY",
    "select id as OUT from d where id in (select v from c where KEY) order by id",
]
CONDITIONS = [
    "word = '${p.word}'",
    "'${p.word}' = word",
    "c.num = ${p.num}",
    "num = '${p.num}'",
    "${p.num} = num",
    "word = '${p.word}' and num = ${p.num}",
    "word in ('${p.word}')",
    "num in (${p.num})",
]


def make_tables(database, chance):
    types = {kind: chance.choice(names) for kind, names in KEY_TYPES[database.dialect].items()}
    database.execute(
        "create table p (id int primary key, word text, num bigint)",
        f"create table c (id int primary key, word {types['text']}, num {types['number']}, "
        "g int, v int)",
        "create table d (id int primary key, g int)",
        *[
            f"create index i{n} on c ({columns})"
            for n, columns in enumerate(chance.sample(["word", "num", "num, v", "word, num"], 2))
        ],
    )
    words = WORDS + RARE_WORDS
    numbers = NUMBERS * 3 + RARE_NUMBERS
    database.insert("p", [(n, chance.choice(words), chance.choice(numbers)) for n in range(40)])
    children = [
        (n, chance.choice([*WORDS, None]), chance.choice([*NUMBERS, None]), n % 3, n * 7 % 10)
        for n in chance.sample(range(1000), 150)
    ]
    database.insert("c", children)
    database.insert("d", [(n, n % 2) for n in range(5)])


@pytest.mark.parametrize("seed", SEEDS)
def test_batched_queries_give_the_same_rows(dihd, home, database, seed):
    chance = random.Random(f"{seed} {database.dialect} {database.odbc}")
    make_tables(database, chance)
    batched = BATCHED + MYSQL_BATCHED if database.dialect == "mysql" else BATCHED

    def fill(shapes):
        return [shape.replace("KEY", chance.choice(CONDITIONS)) for shape in shapes]

    (few, many), docs = run_both_ways(dihd, home, database.data_source_xml, fill(batched))
    run_both_ways(dihd, home, database.data_source_xml, fill(OTHERS))

    assert few < many / 2
    assert len({name for doc in docs for name in doc if name.startswith("out")}) > len(batched) / 2


@pytest.mark.parametrize("database", ["mariadb", "mysql9"], indirect=True)
def test_select_alone_is_enough_and_no_lookup_becomes_a_scan(dihd, home, database, cleanup):
    user = database.name[-16:]
    database.execute(
        "create table p (id int primary key, word varchar(9))",
        "create table c (id int primary key, word char(9) collate latin1_bin, g int, key (word))",
        "create view merged as select id, word from c",
        "create view grouped as select word, count(*) as n from c group by word",
        f"create user {user}@'127.0.0.1'",
        f"grant select on {database.name}.* to {user}@'127.0.0.1'",
    )
    cleanup.callback(database.execute, f"drop user {user}@'127.0.0.1'")
    database.insert("p", [(n, f"w{n}") for n in range(30)])
    database.insert("c", [(n, f"w{n // 2}", n) for n in range(10_000)])
    database.execute("analyze table c")

    def requests_for(table, column, login):
        query = f"select {column} as OUT from {table} where word = '${{p.word}}'"
        source = database.data_source(user=login, initSql="set session transaction read only")
        (few, _), docs = run_both_ways(dihd, home, source, [query])
        assert all(doc["out0"] for doc in docs)
        return few

    assert requests_for("c", "g", user) == requests_for("merged", "id", user) < 5
    assert requests_for("grouped", "n", user) == 31
    if "MariaDB" not in database.query("select version()")[0][0]:  # It can group for each key.
        assert requests_for("grouped", "n", "root") == 31


@pytest.mark.parametrize("database", ["mariadb", "postgres", "sqlite"], indirect=True)
def test_rows_too_large_for_one_batch_still_all_arrive(dihd, home, database):
    kind = "mediumtext" if database.dialect == "mysql" else "text"
    database.execute(f"create table p (id int primary key, body {kind})")
    database.insert("p", [(n, "x" * 400_000) for n in range(30)])
    child = '<entity name="c" query="select body as `$x`, id as twin from p where id = ${p.id}"/>'
    entity = f'<entity name="p" query="select id from p">{child}</entity>'
    quote = "`" if database.dialect == "mysql" else "&quot;"
    home.add_core("c", data_config(entity.replace("`", quote), database.data_source_xml))
    daemon = dihd.serve()

    daemon.complete("c")

    assert {doc["id"]: doc["twin"] for doc in daemon.docs("c")} == {str(n): [n] for n in range(30)}


UUIDS = [f"0b7e7dee-87b5-4f3a-9d3e-5a1c6f2b9c{n:02x}" for n in range(20)]
DAYS = [f"2020-01-{n:02}" for n in range(1, 21)]
PLAIN = [f"{letter}{n}" for letter in "kK" for n in range(9)] + ["é", "k1 "]
HEX = "unhex(replace('${p.word}', '-', ''))"
# A type, its keys, and how a key is stored and looked up.
MYSQL_KEYS = [
    ("varbinary(9)", PLAIN, "word", "= '${p.word}'"),
    ("binary(2)", PLAIN[:-1], "word", "= '${p.word}'"),
    ("binary(16)", UUIDS, "unhex(replace(word, '-', ''))", f"= {HEX}"),
    ("enum('2', '1', 'a')", ["1", "2", "A"], "word", "= '${p.word}'"),
    ("bigint unsigned", [str(2**63 - n) for n in range(20)], "word", "= '${p.word}'"),
]
RARER_KEYS = {
    "mariadb": [*MYSQL_KEYS, ("uuid", UUIDS, "word", "= '${p.word}'")],
    "mysql9": MYSQL_KEYS,
    "postgres": [
        ("uuid", UUIDS, "word::uuid", "= '${p.word}'::uuid"),
        ("date", DAYS, "word::date", "= cast('${p.word}' as date)"),
        ("citext", PLAIN, "word", "= '${p.word}'"),
        ("text collate folded", PLAIN, "word", "= '${p.word}'"),
        ("text", PLAIN, "word", "= lower('${p.word}')"),
    ],
    "sqlite": [("date", DAYS, "word", "= date('${p.word}')")],
}


@pytest.mark.parametrize("kind", RARER_KEYS)
def test_rarer_kinds_of_key_are_batched_too(dihd, home, make_database, kind):
    database = make_database(kind)
    if kind == "postgres":
        database.execute(
            "create extension citext",
            "create collation folded (provider = icu, locale = 'und-u-ks-level2', "
            "deterministic = false)",
        )
    database.execute("create table p (id int primary key, word varchar(40))")
    for column, keys, stored, condition in RARER_KEYS[kind]:
        database.execute("delete from p", f"create table c (id int primary key, k {column})")
        database.insert("p", list(enumerate((keys * 7)[:20])))
        database.execute(f"insert into c select id, {stored} from p", "create index i on c (k)")
        query = f"select id as OUT from c where k {condition} order by id"

        (few, many), docs = run_both_ways(dihd, home, database.data_source_xml, [query])

        assert few < 6 < many, column
        assert any("out0" in doc for doc in docs), column
        database.execute("drop table c")


@pytest.mark.parametrize("database", ["mariadb", "mysql9"], indirect=True)
def test_a_list_with_no_order_keeps_that_of_the_index(dihd, home, database):
    database.execute("create table p (id int)", "create table c (k int, v int, key (k, v))")
    database.insert("p", [(n,) for n in range(20)])
    database.insert("c", [(n % 19, n * 37 % 100) for n in range(2000)])
    query = "select group_concat(v separator ' ') OUT from c where k = ${p.id}"

    (few, many), _ = run_both_ways(dihd, home, database.data_source_xml, [query])

    assert few < 6 < many


@pytest.mark.parametrize("database", ["mariadb", "mysql9"], indirect=True)
@pytest.mark.parametrize(
    "query",
    [
        "select group_concat(id) OUT from c where k = ${p.id} and g = 1",
        "select group_concat(c.id) OUT from c join d on d.id = c.v where k = ${p.id} and d.g = 1",
        "select (select group_concat(id) from c where k = p.id and g = 1) OUT from p"
        " where id = ${p.id}",
    ],
)
def test_a_list_whose_plan_goes_by_the_key_keeps_its_order(dihd, home, database, query):
    database.execute(
        "create table p (id int primary key)",
        "create table c (id int primary key, k int, g int, v int, w int,"
        " key (k, w), key (g, v), key (v))",
        "create table d (id int primary key, g int, key (g))",
    )
    database.insert("p", [(n,) for n in range(200)])
    database.insert("d", [(n, n % 20) for n in range(100)])
    rows = [(n, n // 10 if n < 2000 else 0, n % 97, n * 7 % 100, -n) for n in range(4000)]
    database.insert("c", rows)
    database.execute("analyze table c, d")

    _, docs = run_both_ways(dihd, home, database.data_source_xml, [query])

    assert docs[0]["out0"]


def test_an_aggregate_of_the_users_own_is_not_taken_for_a_function(dihd, home, mariadb_db):
    mariadb_db.execute(
        "create table p (id int primary key)",
        "insert into p select seq from seq_1_to_9",
        """create aggregate function total(x int) returns int begin
             declare sum int default 0;
             declare continue handler for not found return sum;
             loop fetch group next row; set sum = sum + x; end loop;
           end""",
    )
    query = "select total(id) as OUT from p where id = ${p.id}"

    _, docs = run_both_ways(dihd, home, mariadb_db.data_source_xml, [query])

    assert [doc["out0"] for doc in docs] == [[n] for n in range(1, 10)]


def test_a_batch_does_not_give_up_a_partial_index_for_a_scan(dihd, home, postgres_db):
    postgres_db.execute(
        "create table p as select n as id from generate_series(1, 30) n",
        "create table c as select n as id from generate_series(1, 10000) n",
        "create index on c (id) where id < 100",
        "analyze c",
    )
    query = "select id as OUT from c where id = ${p.id}"

    requests, _ = run_both_ways(dihd, home, postgres_db.data_source_xml, [query])

    assert requests == [31, 31]


@pytest.mark.parametrize("database", ["mariadb", "mysql9"], indirect=True)
def test_a_batch_leaves_the_types_of_columns_alone(dihd, home, database):
    values = {
        "tinyint(1)": "1",
        "bit(1)": "1",
        "year": "2020",
        "float": "1.1",
        "int(5) zerofill": "7",
        "enum('b', 'a')": "'a'",
        "time(3)": "'01:02:03.5'",
        "json": "'[1, 2]'",
    }
    columns = ", ".join(f"v{n} {kind}" for n, kind in enumerate(values))
    database.execute(f"create table p (id int primary key, k int, key (k), {columns})")
    database.execute(
        *[f"insert into p values ({n}, {n % 3}, {', '.join(values.values())})" for n in range(6)]
    )
    shapes = [
        "select V as OUT from p where k = ${p.id} order by id desc",
        "select distinct V as OUT from p where k = ${p.id}",
        "select V as OUT from p where k = ${p.id} group by V",
        "select max(V) as OUT from p where k = ${p.id}",
    ]
    queries = [shape.replace("V", f"v{n}") for shape in shapes for n in range(len(values))]

    run_both_ways(dihd, home, database.data_source_xml, queries)


def test_one_parent_with_very_many_children_leaves_the_others_batched(dihd, home, mariadb_db):
    mariadb_db.execute(
        "create table p (id int primary key) select seq as id from seq_1_to_16",
        "create table c (key (p)) select if(seq < 17, seq, 9) as p from seq_1_to_10016",
    )
    child = "select p as twin, space(1000) as `$pad` from c where p = ${p.id}"
    entity = f'<entity name="p" query="select id from p"><entity query="{child}"/></entity>'
    home.add_core("c", data_config(entity, mariadb_db.data_source_xml))
    daemon = dihd.serve()

    status = daemon.complete("c")

    sizes = {int(doc["id"]): len(doc["twin"]) for doc in daemon.docs("c")}
    assert sizes == {n: 10_001 if n == 9 else 1 for n in range(1, 17)}
    assert int(status.messages[REQUESTS]) < 8
