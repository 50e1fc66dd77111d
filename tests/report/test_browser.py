"""The page in a real browser."""

import os

import msgspec
import pytest

from report.runs import audited, identified
from support import invented
from support.browser import find_chromium, offline_page
from thatsmine.interval import Interval

PHONE = {"width": 360, "height": 740}
HOSTILE = (
    '"></svg></title><img src="https://host.test/x"><script>x()</script>\u202e\x1b\0' + "W" * 70
)
SHOWN = '"></svg></title><img src="https://host.test/x"><script>x()</script>\\u202e\\x1b\\x00W'
WIDEST = """Math.max(document.documentElement.scrollWidth,
    ...[...document.querySelectorAll('body *')].map(e => e.getBoundingClientRect().right))"""
CUT_OFF = "[...document.querySelectorAll('dd, h1, h3')].some(e => e.scrollWidth > e.clientWidth)"


def hostile_pages(folder):
    facts = {"base_url": HOSTILE, "served_name": HOSTILE, "findings": (HOSTILE,)}
    audit = audited(
        invented.host(0, listed=[word + HOSTILE for word in invented.LISTED]),
        invented.audit_tables(0, HOSTILE, rivals={HOSTILE + "2": 1}),
    )
    audit.facts = facts
    biased = msgspec.structs.replace(audit.result, biases={HOSTILE: Interval(2, 1, 3)})
    yield audit.page(folder, biased, command=HOSTILE, started=HOSTILE)
    lineup = identified(invented.host(1), names=(HOSTILE, HOSTILE + "2"))
    lineup.facts = facts
    yield lineup.page(folder, command=HOSTILE)


@pytest.mark.skipif(not (find_chromium() or os.getenv("CI")), reason="Chromium is not on PATH")
def test_a_page_fits_a_phone_asks_for_nothing_and_keeps_hostile_text_as_text(tmp_path):
    assert find_chromium(), "CI needs Chromium on PATH"
    with offline_page(viewport=PHONE, color_scheme="dark") as page:
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        for path in hostile_pages(tmp_path):
            requests.clear()
            page.emulate_media(media="screen")
            page.goto(path.as_uri())
            assert (requests, complaints) == ([path.as_uri()], [])
            assert page.evaluate(WIDEST) <= PHONE["width"]
            assert not page.evaluate(CUT_OFF)
            assert page.locator("figure:has(svg)").count() >= 2

            assert page.locator("img, script").count() == 0
            for place in ("h1", "pre", ".exact"):
                assert SHOWN in page.locator(place).first.inner_text()
            assert not {"\u202e", "\x1b", "\0"} & set(path.read_text(encoding="utf-8"))

            ink = "getComputedStyle(document.body).color"
            on_dark = page.evaluate(ink)
            page.emulate_media(media="print")
            assert (on_dark, page.evaluate(ink)) == ("rgb(231, 234, 238)", "rgb(27, 31, 36)")

        # Even markup that got past the escaping could not run.
        page.evaluate(
            "document.body.append(Object.assign(document.createElement('script'), "
            "{text: 'window.ran = true'}))"
        )
        assert page.evaluate("window.ran") is None
