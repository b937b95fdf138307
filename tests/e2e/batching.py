"""Child queries of a table `p`, run with and without batching. OUT labels what is compared."""

import os
from xml.sax.saxutils import quoteattr

from tests.harness import data_config

REQUESTS = "Total Requests made to DataSource"
SEEDS = range(int(os.environ.get("DIHD_BATCH_SEEDS", "2")))


def entities(queries, batch, parents="select * from p order by id"):
    children = "".join(
        f'<entity name="q{n}" batch="{batch}" onError="continue" '
        f"query={quoteattr(query.replace('OUT', f'out{n}'))}/>"
        for n, query in enumerate(queries)
    )
    return f'<entity name="p" query={quoteattr(parents)}>{children}</entity>'


def assert_same_answers(batched, plain, queries):
    for n, query in enumerate(queries):
        answers = [[doc.get(f"out{n}") for doc in docs] for docs in (batched, plain)]
        assert answers[0] == answers[1], query
    assert [doc.keys() for doc in batched] == [doc.keys() for doc in plain]


def run_both_ways(dihd, home, source, queries):
    for batch in ("true", "false"):
        home.add_core(batch, data_config(entities(queries, batch), source))
    daemon = dihd.daemons[0] if dihd.daemons else dihd.serve()
    requests = [int(daemon.complete(core).messages[REQUESTS]) for core in ("true", "false")]
    plain = daemon.docs("false")
    assert_same_answers(daemon.docs("true"), plain, queries)
    return requests, plain
