"""Two hosts in network namespaces of their own, joined by one link, with no route out."""

import os
import secrets
import shutil
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

LINK, NEAR, FAR = "mirror", "192.0.2.1", "192.0.2.2"


class Namespace(NamedTuple):
    name: str

    def start(self, *command, **options):
        return subprocess.Popen(["ip", "netns", "exec", self.name, *map(str, command)], text=True, **options)

    def run(self, *command):
        assert self.start(*command).wait() == 0

    def ip(self, words):
        subprocess.run(["ip", "-n", self.name, *words.split()], check=True)


def can_make_namespaces():
    return os.geteuid() == 0 and shutil.which("ip") is not None


def join(near, far):
    near.ip(f"link add {LINK} type veth peer name {LINK} netns {far.name}")
    for host, address in ((near, NEAR), (far, FAR)):
        host.ip(f"link set {LINK} addrgenmode none")  # or IPv6 would chatter at times of its own
        host.ip(f"address add {address}/24 dev {LINK}")
        host.ip(f"link set {LINK} up")


@contextmanager
def two_hosts():
    hosts = [Namespace(f"wardwatch-{secrets.token_hex(4)}") for _ in range(2)]
    try:
        for host in hosts:
            subprocess.run(["ip", "netns", "add", host.name], check=True)
            host.ip("link set lo up")
        join(*hosts)
        yield hosts
    finally:
        for host in hosts:
            subprocess.run(["ip", "netns", "delete", host.name], check=False)
