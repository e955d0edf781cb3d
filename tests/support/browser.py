"""Headless Chromium, showing a report from a local file."""

import os
from contextlib import contextmanager

from export_cases import need_module, need_program

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1280,900"),
    *("--no-first-run", "--disable-quic", "--disable-sync", "--disable-component-update"),
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


class Page:
    def __init__(self, driver, folder):
        self.driver = driver
        self._folder = folder
        self._n_opened = 0

    def open(self, html):
        self._n_opened += 1
        path = self._folder / f"report{self._n_opened}.html"
        path.write_text(html, encoding="ascii")
        self.driver.get(path.as_uri())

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

    def complaints(self):
        """Script errors and breaches of the security policy since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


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
        yield Page(driver, folder)
