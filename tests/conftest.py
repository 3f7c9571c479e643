import os
import shutil
import signal

import pytest
from hypothesis import Phase, settings

# Shrinking a failure would take minutes where each example runs a kernel.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, phases=[Phase.generate]
)
settings.load_profile("seeded")

# Tests stop commands with these signals, which nohup and background jobs ignore.
# A command inherits an ignored signal, but not a handler that does nothing.
for stop in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(stop) == signal.SIG_IGN:
        signal.signal(stop, lambda *_: None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skipped test: {report.longrepr}"
    return report


@pytest.fixture(scope="module")
def browser():
    """Real Chromium. Module-scoped, since Playwright holds the thread's event loop while open."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("browser tests need `chromium` on PATH")
    with sync_playwright() as playwright:
        instance = playwright.chromium.launch(executable_path=chromium)
        yield instance
        instance.close()
