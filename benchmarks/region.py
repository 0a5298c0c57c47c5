"""One and two worker nodes on PostgreSQL: throughput, the database's share of a job, and what a region needs.

A listener node takes the images. Each worker node has one analysis process. They share this machine with PostgreSQL,
Orthanc and the senders.
"""

from contextlib import ExitStack

import psutil

from benchmarks.site import arguments, burst, cpu_seconds, images, print_table, site
from tests.support.service import Service
from thermo_pacs.service import retention
from thermo_pacs.service.config import Retention
from thermo_pacs.service.store.database import Store

WARM_UP = 6
WORKING_S_A_YEAR = 250 * 8 * 3600
PEAK = 4  # times the mean rate of a working day
HEADROOM = 2


def with_children(pid):
    """CPU seconds, with those of children that have ended."""
    parent = psutil.Process(pid)
    return sum(parent.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in parent.children())


def ask(store, statement):
    with store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        answer = db.exec_driver_sql(statement)
        return float(answer.scalar_one()) if answer.returns_rows else None


def readings(stack, nodes):
    store, each = stack.service.store, [cpu_seconds(node) for node in nodes]
    return {
        "Listener node, CPU ms": 1000 * cpu_seconds(stack.service)["service"],
        "Worker nodes, CPU ms": 1000 * sum(node["service"] for node in each),
        "Analysis processes, CPU ms": 1000 * sum(node["worker 1"] for node in each),
        "PostgreSQL, CPU ms": 1000 * with_children(stack.database.pid),
        "Writing transactions": ask(store, "SELECT pg_snapshot_xmax(pg_current_snapshot())::text"),
        "Write-ahead log, MB": ask(store, "SELECT pg_current_wal_lsn() - '0/0'") / 1e6,
    }


def stored_mb(store):
    ask(store, "VACUUM FULL")
    tables = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'public'"
    return ask(store, tables) / 1e6


def measure(options, count):
    """What a study costs."""
    with site(options, role="listener") as stack, ExitStack() as running:
        listener, settings = stack.service.start(), stack.settings | {"role": "worker", "worker": {"processes": 1}}
        nodes = [running.enter_context(Service(listener.folder / str(node), **settings)) for node in range(count)]
        burst(listener, list(images(options, WARM_UP)))
        sources, empty, before = (
            list(images(options, options.studies)),
            stored_mb(listener.store),
            readings(stack, nodes),
        )
        rate = burst(listener, sources)
        cost = {what: (after - before[what]) / len(sources) for what, after in readings(stack, nodes).items()}
        assert len(stack.pacs.instance_ids()) == 5 * len(stack.ehr.transactions) == 5 * (WARM_UP + len(sources))
        cpu = sum(value for what, value in cost.items() if "CPU" in what)
        sent = [event["seconds"] for node in nodes for event in node.events("sent") if event["destination"] == "pacs"]
        kept = (stored_mb(listener.store) - empty) / len(sources)
        impatient = Store(listener.store.config.model_copy(update={"retention": Retention(days=0)}))
        while retention.purge(impatient):
            pass
        impatient.engine.dispose()
        return (
            {"Studies a second": rate}
            | cost
            | {
                "All of those, CPU ms": cpu,
                "The database's share of that, %": 100 * cost["PostgreSQL, CPU ms"] / cpu,
                "The one link to the PACS, ms": 1000 * sum(sent) / (WARM_UP + len(sources)),
                "Stored until retention, MB": kept,
                "Stored for good, MB": stored_mb(listener.store) / (WARM_UP + len(sources)),
            }
        )


def needs(cost, exams):
    peak, days = PEAK * exams / WORKING_S_A_YEAR, Retention().days
    database_s = cost["PostgreSQL, CPU ms"] / 1000
    service_s = cost["All of those, CPU ms"] / 1000 - database_s
    return {
        f"Studies a second, at {PEAK} times the mean of 250 days of 8 hours": f"{peak:.2f}",
        f"Cores for the nodes, with {HEADROOM} times that in hand": f"{HEADROOM * peak * service_s:.2f}",
        "Cores for PostgreSQL, likewise": f"{HEADROOM * peak * database_s:.2f}",
        "Writing transactions a second at the peak": f"{peak * cost['Writing transactions']:.0f}",
        "The link to the PACS at the peak, % busy": f"{peak * cost['The one link to the PACS, ms'] / 10:.0f}",
        f"Images of {days:g} days, GB": f"{exams * days / 365 * cost['Stored until retention, MB'] / 1000:,.0f}",
        "Measurements, GB a year": f"{exams * cost['Stored for good, MB'] / 1000:,.0f}",
        "Write-ahead log, GB a working day": f"{exams / 250 * cost['Write-ahead log, MB'] / 1000:,.0f}",
    }


def main():
    options = arguments(__doc__, studies=150, exams=1_000_000)
    options.postgres = True
    one, two = measure(options, 1), measure(options, 2)
    print_table(
        ("A study", "One worker", "Two workers"), ((what, f"{one[what]:.3g}", f"{two[what]:.3g}") for what in one)
    )
    print_table((f"{options.exams:,} exams a year", ""), needs(two, options.exams).items())


if __name__ == "__main__":
    main()
