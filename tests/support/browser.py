"""Headless Chromium or Firefox, showing a report from a local file."""

import base64
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from export_cases import absent, need_module, need_program

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1280,900"),
    *("--no-first-run", "--disable-quic", "--disable-sync", "--disable-component-update"),
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "toolkit.telemetry.enabled": False,
}
#: Where .ci/run installs it.
_AXE = Path(__file__).parents[2] / "build/axe/node_modules/axe-core/axe.min.js"
_RUN_AXE = """
const done = arguments[0];
axe.run({ rules: { "target-size": { enabled: true } }, resultTypes: ["violations"] }).then(
  ({ violations }) => done(violations.flatMap((v) => v.nodes.map((n) => `${v.id}: ${n.html}`))),
  (error) => done([String(error)]),
);
"""


class Page:
    def __init__(self, driver, folder, complaints):
        self.driver = driver
        #: Returns the script errors since its last call; in Chromium, breaches of the policy too.
        self.complaints = complaints
        self._folder = folder
        self._n_opened = 0

    def open(self, html, address=""):
        self._n_opened += 1
        path = self._folder / f"report{self._n_opened}.html"
        path.write_text(html, encoding="ascii")
        self.driver.get(path.as_uri() + address)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def each(self, selector, expression):
        """A JavaScript expression's value for each element `e` that matches."""
        script = f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})"
        return self.driver.execute_script(script, selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def press(self, key, on=None):
        """Press a key, named as in selenium's `Keys`, on an element or wherever the focus is."""
        keys = need_module("selenium.webdriver.common.keys").Keys
        element = self.find(on) if on else self.driver.switch_to.active_element
        element.send_keys(getattr(keys, key))

    def choose(self, menu, value):
        self.find(f"{menu} [value={value}]").click()

    def rows(self, selector):
        """The text of each cell of each table row that matches."""
        return self.each(selector, "[...e.cells].map((cell) => cell.textContent)")

    def printed(self):
        """The page as a PDF."""
        return base64.b64decode(self.driver.print_page())

    def filled_shares(self, folder):
        """How far down each printed sheet the ink goes. The last sheet is left out."""
        command = [need_program("pdftoppm"), "-r", "30", "-gray", "-png", "-", folder / "sheet"]
        subprocess.run(command, input=self.printed(), check=True)
        read = need_module("PIL.Image").open
        for sheet in sorted(folder.glob("sheet*.png"))[:-1]:
            has_ink = (np.asarray(read(sheet).convert("L")) < 240).any(axis=1)
            yield np.flatnonzero(has_ink)[-1] / len(has_ink)

    def barriers(self):
        """What axe-core finds against the page as it now is."""
        if not _AXE.exists():
            absent("axe-core")
        self.driver.execute_script(_AXE.read_text(encoding="utf-8"))
        return self.driver.execute_async_script(_RUN_AXE)


@contextmanager
def chromium(folder):
    webdriver = need_module("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    for flag in (*_FLAGS, f"--user-data-dir={folder / 'profile'}"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to start as root without it
    # Given the driver's path, selenium does not go looking for one to download.
    service = webdriver.ChromeService(need_program("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        yield Page(driver, folder, lambda: [each["message"] for each in driver.get_log("browser")])


@contextmanager
def firefox(folder):
    webdriver = need_module("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or need_program("firefox")
    options.enable_bidi = True  # the only way to hear of a script's errors
    for flag in ("--headless", "--width=1280", "--height=900"):
        options.add_argument(flag)
    for name, value in _FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    errors = []

    def complaints():
        return [errors.pop().text for _ in list(errors)]

    with webdriver.Firefox(
        options, webdriver.FirefoxService(need_program("geckodriver"))
    ) as driver:
        driver.script.add_javascript_error_handler(errors.append)
        yield Page(driver, folder, complaints)
