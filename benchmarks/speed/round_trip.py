"""Our service between a camera, Orthanc and an EHR: one study at a time, then flat out, then idle."""

import time
from dataclasses import dataclass

import numpy as np

from benchmarks.site import burst, cpu_seconds, is_idle, moment, peak_mib, processes
from tests.support.processes import wait_for

WHOLE = "C-STORE to the last result in the PACS"
# Long enough for the association to the PACS to be released, so that each study opens its own.
PAUSE_S = 0.75
SWEEP_S = 6  # by then the ended workflows are swept


@dataclass(frozen=True)
class RoundTrip:
    steps_s: dict[str, tuple[float, float]]  # the median and the 99th percentile
    studies_a_second: float
    cpu_s: dict[str, float]  # for a study, by process
    idle_share: dict[str, float]
    peak_mib: dict[str, float]


def measure(stack, single, together, idle_s):
    service = stack.service.start()
    studies = list(one_at_a_time(service, single))
    steps = {step: tuple(np.percentile([study[step] for study in studies], [50, 99])) for step in studies[0]}
    before = cpu_seconds(service)
    rate = burst(service, together)
    busy = cpu_seconds(service)
    assert len(stack.pacs.instance_ids()) == 5 * len(stack.ehr.transactions) == 5 * (len(single) + len(together))
    time.sleep(SWEEP_S)
    rested = cpu_seconds(service)
    time.sleep(idle_s)
    idle = cpu_seconds(service)
    return RoundTrip(
        steps,
        rate,
        {name: (busy[name] - before[name]) / len(together) for name in busy},
        {name: (idle[name] - rested[name]) / idle_s for name in idle},
        {name: peak_mib(process) for name, process in processes(service).items()},
    )


def one_at_a_time(service, sources):
    """Seconds for each step of each study. The service's log gives the times, so that no polling disturbs them."""
    sent = []
    for source in sources:
        sent.append(time.time())
        service.send(source)
        time.sleep(PAUSE_S)
        wait_for(lambda: is_idle(service))
    last = {(event.get("job"), event.get("destination", event["event"])): event for event in service.events()}
    for job, started in enumerate(sent, 1):
        received, analysed, pacs, ehr = (last[job, step] for step in ("received", "analysed", "pacs", "ehr"))
        work = analysed["seconds"]  # it begins before the image's commit ends
        arrived = moment(received) - received["seconds"]
        yield {
            "Associate and transfer": arrived - started,
            "Check, and hand over to a worker and back": moment(analysed) - arrived - sum(work.values()),
            "Examine": work["examine"],
            "Build the results": work["results"],
            "Commit the results": work["record"],
            "Deliver the results to the PACS": moment(pacs) - moment(analysed),
            WHOLE: moment(pacs) - started,
            "C-STORE to the EHR": moment(ehr) - started,
        }
