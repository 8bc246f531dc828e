"""Runs a sender again and again, and kills it at random moments: `python -m ... SITE KILLS`.

Each is forked, since starting Python anew would take most of the time. Every fifth finds the disk full.
It prints the id of each incident whose storing returned.
"""

import os
import random
import resource
import signal
import sys
import time
from contextlib import suppress
from itertools import count

from tests.outputs.examples import incident
from wardwatch.errors import InputError
from wardwatch.outputs import courier, dispatcher
from wardwatch.site.folder import Site
from wardwatch.site.keeping import Results, keep


def sensor(site, life, started):
    with dispatcher.Dispatcher(site):
        for number in count(1000 * life):
            with suppress(InputError):
                keep(site, Results([incident(number)], live=True))
                os.write(1, f"{incident(number).id}\n".encode())
            os.write(started, b".")
            time.sleep(0.02)


def main(folder, kills):
    courier.HOLD_SECONDS, dispatcher.POLL_SECONDS = 0.01, 0.005
    site, chance = Site(folder), random.Random(0)
    keep(site, Results([incident(0)], live=True))
    courier.deliver_owed(site)  # so that the children have nothing left to import or compile
    for life in range(1, kills + 1):
        has_started, started = os.pipe()
        if (child := os.fork()) == 0:
            try:
                if life % 5 == 0:
                    resource.setrlimit(resource.RLIMIT_FSIZE, (chance.randrange(200_000),) * 2)
                sensor(site, life, started)
            finally:
                os._exit(1)
        os.close(started)
        os.read(has_started, 1)
        time.sleep(chance.uniform(0, 0.1))
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
