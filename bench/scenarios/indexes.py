"""Full imports into the indexes other than one Solr."""

from collections.abc import Callable
from functools import partial

from ..contenders import WARM_UP_ROUNDS, FullImport, check_documents, dihd_with, run_job
from ..measure import Measurement, check_memory, compare_speed, measure, race
from ..rig import Rig
from ..targets import CORE, SCHEMA, OpenSearchTarget, SolrCloudTarget, Target, read_solr

SHARE_OF_CEILING = {"flat": 0.85, "nested": 0.7}


def against_ceiling(make_target: Callable[[Rig], Target], rig: Rig) -> None:
    target = make_target(rig)
    for config, share in SHARE_OF_CEILING.items():
        job = FullImport(rig, target, config)
        title = f"{config}.xml, full import into {target.name}"
        contenders = {"ceiling": job.ceiling, "dihd": job.dihd}
        results = race(title, rig.products, rig.rounds, contenders, WARM_UP_ROUNDS)
        compare_speed(results, {"ceiling": share})
        check_memory(results["dihd"])


def embedded(rig: Rig) -> None:
    def fill(config: str) -> Measurement:
        dihd = dihd_with(rig, config)
        dihd.home.write(f"{CORE}/conf/schema.xml", SCHEMA)
        daemon = dihd.serve()
        job = partial(run_job, daemon.handler_url(CORE), "full-import", rig.catalogue.server.port)
        measurement = measure(job, daemon.pid)
        expected = rig.catalogue.documents(nested=config == "nested")
        check_documents(read_solr(f"{daemon.url}/solr/{CORE}"), expected)
        daemon.stop()
        return measurement

    contenders = {f"dihd, {config}.xml": partial(fill, config) for config in ("flat", "nested")}
    race("full import into the embedded index", rig.products, rig.rounds, contenders)


SCENARIOS = {
    "opensearch": partial(against_ceiling, OpenSearchTarget),
    "solrcloud": partial(against_ceiling, SolrCloudTarget),
    "embedded": embedded,
}
