"""Fetch the static Space's pinned libraries from npm, so that its page can be driven in Chromium with no network."""

import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import BrowserContext, Route, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
PINS = json.loads((ROOT / "emotion_seq2seq" / "hub" / "page" / "libraries.json").read_bytes())
COPIES = Path(os.environ.get("PAGE_LIBRARIES", ROOT / "build" / "page-libraries"))
LIBRARY_PATHS = [f"{library['package']}/{library['path']}" for library in PINS["files"].values()]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 600_000  # milliseconds, for a busy machine


def fetch_libraries() -> None:
    """The browser checks them against their hashes, as it does a mirror's."""
    for package in {library["package"] for library in PINS["files"].values()}:
        missing = [path for path in LIBRARY_PATHS if path.startswith(package) and not (COPIES / path).exists()]
        if not missing:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            packed = subprocess.check_output(["npm", "pack", "--silent", package], cwd=scratch, text=True)
            with tarfile.open(Path(scratch, packed.strip())) as archive:
                for path in missing:
                    (COPIES / path).parent.mkdir(parents=True, exist_ok=True)
                    (COPIES / path).write_bytes(archive.extractfile(path.replace(package, "package")).read())


def obstacle() -> str | None:
    """Why the page cannot be driven here, if it cannot."""
    if CHROMIUM is None:
        return "the static page needs chromium on PATH"
    if not all((COPIES / path).exists() for path in LIBRARY_PATHS):
        return "the static page's libraries are missing; run scripts/static_page.py, which needs npm"
    return None


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def browser_for(space: Path) -> Iterator[BrowserContext]:
    """A browser whose `/` is that folder on a loopback server. It reaches nothing else but the libraries' copies."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=space)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
                context = browser.new_context(base_url=address)
                context.set_default_timeout(PATIENCE)
                context.route(lambda url: not url.startswith(address), _answer_from_copies)
                yield context
        finally:
            server.shutdown()


def _answer_from_copies(route: Route) -> None:
    copies = {mirror + path: COPIES / path for mirror in PINS["mirrors"] for path in LIBRARY_PATHS}
    if route.request.url in copies:
        route.fulfill(path=copies[route.request.url], headers={"Access-Control-Allow-Origin": "*"})
    else:
        route.abort()


if __name__ == "__main__":
    fetch_libraries()
