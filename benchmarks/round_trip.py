"""C-STORE to the last result in the PACS, step by step; then studies a second, idle CPU and peak memory."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.site import arguments, cpu_seconds, images, is_idle, moment, peak_mib, processes, site
from tests.support.processes import wait_for


def one_at_a_time(service, sources):
    """Seconds for each step of each study. The service's log gives the times, so that no polling disturbs them."""
    sent = []
    for source in sources:
        started = time.time()
        service.send(source)
        time.sleep(0.4)
        wait_for(lambda: is_idle(service))
        sent.append(started)
    wait_for(lambda: len(service.events("sent")) == 2 * len(sent))
    events = {(event.get("job"), event.get("destination", event["event"])): event for event in service.events()}
    for job, started in enumerate(sent, 1):
        received, pacs, ehr = (events[job, step] for step in ("received", "pacs", "ehr"))
        analysed = events.get((job, "analysed")) or events[job, "refused"]
        work = analysed["seconds"]
        yield {
            "associate and transfer": moment(received) - received["seconds"] - started,
            "check and commit": received["seconds"],
            "queue and hand over": moment(analysed) - moment(received) - sum(work.values()),
            "examine": work["examine"],
            "build results": work["results"],
            "commit results": work["record"],
            "deliver to the PACS": moment(pacs) - moment(analysed),
            "C-STORE to last result in the PACS": moment(pacs) - started,
            "C-STORE to the EHR": moment(ehr) - started,
        }


def main():
    options = arguments(__doc__, studies=100, burst=300, idle=20)
    with site(options) as stack:
        service = stack.service.start()
        steps = list(one_at_a_time(service, images(options, options.studies)))
        print(f"{options.studies} simulated studies of {options.columns}×{options.rows}, one at a time")
        print(f"{'ms':36}{'median':>8}{'99 %':>8}")
        for step in steps[0]:
            median, tail = np.percentile([1000 * study[step] for study in steps], [50, 99])
            print(f"{step:36}{median:8.1f}{tail:8.1f}")

        sources = list(images(options, options.burst))
        before, started = cpu_seconds(service), time.time()
        with ThreadPoolExecutor(2) as senders:
            list(senders.map(service.send, sources))
        wait_for(lambda: is_idle(service), timeout_s=3600)
        print(f"\n{options.burst} at once: {options.burst / (time.time() - started):.1f} studies a second")
        busy = cpu_seconds(service)
        assert len(stack.pacs.instance_ids()) == 5 * (options.studies + options.burst)

        time.sleep(6)  # until the last sweep of ended workflows
        rested = cpu_seconds(service)
        time.sleep(options.idle)
        idle = cpu_seconds(service)
        print(f"\n{'':12}{'CPU ms a study':>16}{'idle, % of a core':>20}{'peak MiB':>10}")
        for name, process in processes(service).items():
            per_study = 1000 * (busy[name] - before[name]) / options.burst
            share = 100 * (idle[name] - rested[name]) / options.idle
            print(f"{name:12}{per_study:16.1f}{share:20.1f}{peak_mib(process):10.0f}")


if __name__ == "__main__":
    main()
