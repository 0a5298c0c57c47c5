"""Many studies, with kill -9 at random moments. Exits with 1 on a loss, a duplicate, or growing memory or handles.

The kills fall in the first two thirds. The last third runs undisturbed, since only a long life shows a leak.
"""

import random
import sys
import time
from collections import Counter

from benchmarks.site import arguments, images, is_idle, processes, site
from tests.support.load import Camera
from tests.support.processes import wait_for
from tests.support.service import reasons

GROWTH = 1.15


def footprint(service):
    wait_for(lambda: is_idle(service), timeout_s=3600)
    return {name: (each.memory_info().rss >> 20, each.num_fds()) for name, each in processes(service).items()}


def main():
    options = arguments(__doc__, studies=2000, kills=50)
    chance, calm = random.Random(options.seed), options.studies // 3
    with site(options) as stack:
        service, stormy = stack.service.start(), options.studies - calm
        camera = Camera(service, images(options, stormy), pause=lambda: chance.uniform(0, 0.1))
        for kill, after in enumerate(sorted(chance.choices(range(stormy), k=options.kills)), 1):
            wait_for(lambda after=after: len(camera.acknowledged) >= after, timeout_s=3600)
            time.sleep(chance.uniform(0, 0.3))
            if kill % 5:
                service.kill()
                service.start()
            else:
                chance.choice(service.workers()).kill()
        camera.join()
        footprints = []
        for share in (calm // 3, calm // 3, calm - 2 * (calm // 3)):
            Camera(service, images(options, share)).join()
            footprints.append(footprint(service))
            print(f"after {len(service.jobs())} studies, MiB and file handles: {footprints[-1]}")

        reports = [bundle["entry"][-1]["request"]["url"] for bundle in stack.ehr.transactions]
        counts = {
            "jobs": len(jobs := service.jobs()),
            "jobs done": sum(job["status"] == "done" for job in jobs),
            "sets of five instances in the PACS": len(stack.pacs.instance_ids()) / 5,
            "distinct reports in the EHR": len(set(reports)),
        }
        for what, count in counts.items():
            print(f"{what}: {count:g} of {options.studies}")
        for reason, count in Counter(reasons(job) for job in jobs if job["status"] != "done").items():
            print(f"{count} not done: {reason}")
        print(f"transactions that were repeated: {len(reports) - len(set(reports))}")
        first, *_, last = ([*map(sum, zip(*each.values(), strict=True))] for each in footprints)
        flat = all(after <= GROWTH * before for before, after in zip(first, last, strict=True))
        print(f"memory and file handles {'are flat' if flat else 'GROW'}")
        sys.exit(0 if flat and set(counts.values()) == {options.studies} else 1)


if __name__ == "__main__":
    main()
