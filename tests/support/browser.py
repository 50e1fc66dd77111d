"""A real Chromium, cut off from the network."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
]  # Playwright itself turns off updates, sync and the like


def find_chromium():
    return next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def offline_page(**options):
    """`options` are those of a Playwright context, such as `viewport` and `color_scheme`."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # its sandbox refuses to run as root
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(), args=QUIET, chromium_sandbox=not is_root
        )
        with browser:
            yield browser.new_page(offline=True, **options)
