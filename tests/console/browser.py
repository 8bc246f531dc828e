"""Real Chromium, kept from calling anything but the page that it is sent to."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.console.clients import PASSWORD
from tests.oracles import run

_QUIET = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"


@contextmanager
def chromium():
    run("chromium", "--version")
    with sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in _QUIET.split()]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def log_in(page, url, name):
    page.goto(url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{url}/")
