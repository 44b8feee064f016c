"""From a keystroke in the workbench to its result on the screen. Needs Chromium, and npm."""

import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import duration, report
from tinygrad221.workbench.server import Server
from tinygrad221.workbench.site import write_site

EDITS = 15
# Ends with the frame after the one in which the new numbers are drawn.
TYPE = """async ([selector, text, button]) => {
    const start = performance.now(), box = document.querySelector(selector);
    box.value = text;
    box.dispatchEvent(new Event("input", { bubbles: true }));
    if (button) document.querySelector(button).click();
    do await new Promise(requestAnimationFrame); while (document.body.ariaBusy);
    await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""


class PlainHost(SimpleHTTPRequestHandler):
    """The least that a file host does: it knows three types of file, and sets no headers."""

    def guess_type(self, path):
        known = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
        return known.get(Path(path).suffix, "application/octet-stream")

    def log_message(self, *_):
        pass


@contextmanager
def _serving(server: HTTPServer, path: str) -> Iterator[str]:
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{path}"
        server.shutdown()


@contextmanager
def workbench(kind: str) -> Iterator[str]:
    """The address of a "local" or a "static" workbench. The tests use it too."""
    if kind == "local":
        with _serving(Server(0), "") as address:
            yield address
        return
    with tempfile.TemporaryDirectory() as folder:
        write_site(Path(folder, "course", "site"))
        host = ThreadingHTTPServer(("127.0.0.1", 0), partial(PlainHost, directory=folder))
        with _serving(host, "course/site/") as address:
            yield address


def _time(page: Page, work: str, selector: str, button: str = "", goal: float = 0) -> None:
    """Each number is new, so that no result was worked out before."""
    times = [page.evaluate(TYPE, [selector, f"0.{k + 11}7", button]) for k in range(EDITS)]
    verdict = f", {'meets' if max(times) < goal else 'MISSES'} {goal:g} s" * bool(goal)
    report(work, statistics.median(times), show=lambda median: (
        f"{duration(median):>9}  (slowest {duration(max(times))}{verdict})"
    ))  # fmt: skip


def run() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for kind, goal in [("local", 0.3), ("static", 1.0)]:
            with workbench(kind) as address, browser.new_page() as page:
                start = time.perf_counter()
                page.goto(address)
                page.wait_for_selector("#lines input", timeout=120_000)
                report(f"{kind}: the first visit", time.perf_counter() - start)
                _time(page, f"{kind}: marking a wrong delta", '[name="1 delta_h1"]', "#check")
                for shape in ("2-2-1", "4-5-3"):
                    page.click("#new")
                    page.fill('input[name="shape"]', shape)
                    page.keyboard.press("Enter")
                    page.wait_for_selector(f"body:not([aria-busy]) h1:has-text('A {shape}')")
                    page.click("#all")
                    work = f"{kind}: an edit of a {shape}, all shown"
                    _time(page, work, "#form input", goal=goal * (shape == "2-2-1"))
