"""Headless Chromium, for the tests of the report and the desk."""

import shutil
from contextlib import contextmanager

import pytest

PHONE = {"width": 360, "height": 740}
MARKUP = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1><!--<b>\"'&amp;{{7*7}}"
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=_QUIET)


def expect(subject):
    return pytest.importorskip("playwright.sync_api").expect(subject)


def least_contrast(page):
    """The lowest contrast of any text against its ground, and how light the page is."""
    return page.evaluate("""() => {
        const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
            .reduce((sum, v, i) => sum + [0.2126, 0.7152, 0.0722][i] * ((v / 255 + 0.055) / 1.055) ** 2.4, 0.05);
        const ground = (node) => {
            const colour = getComputedStyle(node).backgroundColor;
            return colour.startsWith("rgba") ? ground(node.parentElement) : colour;
        };
        const ratios = [...document.querySelectorAll("body :is(p, span, b, mark, dt, button, code)")]
            .map((node) => light(getComputedStyle(node).color) / light(ground(node)));
        return [Math.min(...ratios.map((r) => Math.max(r, 1 / r))), light(ground(document.body))];
    }""")
