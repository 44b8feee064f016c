"""Debian's Chromium and Firefox, through Selenium: Playwright drives only its own Firefox."""

import base64
import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

_VISIBLE = """return [...document.querySelectorAll(arguments[0])].map(root => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    let text = "";
    while (walker.nextNode()) {
        const parent = walker.currentNode.parentElement;
        if (parent.checkVisibility({visibilityProperty: true}) && parent.getClientRects().length)
            text += walker.currentNode.data;
    }
    return text;
}).join(" ")"""
_READY = """return !window.isLeft && location.href !== "about:blank"
    && document.readyState === "complete" """


def _program(name):
    path = shutil.which(name)
    assert path, f"These tests need {name}."
    return path


def _driver(name):
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        options.binary_location, options.enable_bidi = _program("firefox-esr"), True
        return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))
    options = webdriver.ChromeOptions()
    flags = ["--headless", "--disable-background-networking", "--disable-component-update"]
    for flag in flags + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.binary_location, options.enable_bidi = _program("chromium"), True
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


class Browser:
    def __init__(self, name):
        self.driver, self.troubles = _driver(name), []
        self.driver.script.add_javascript_error_handler(lambda x: self.troubles.append(x.text))
        self.run = self.driver.execute_script

    def resize(self, width, height):
        size = {"width": width, "height": height}
        window = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=window, viewport=size)
        self.settle()

    def settle(self):
        """Until the events that follow a scroll, a click or a change of address have come."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def load(self, navigate, *address):
        """Firefox's driver may return while the page before, or a blank one, is still there."""
        self.run("window.isLeft = true")
        navigate(*address)
        # A script gives None if its page goes meanwhile, so one that answers twice has stayed.
        WebDriverWait(self.driver, 30, 0.02).until(lambda _: self.run(_READY) and self.run(_READY))

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def find(self, selector, text=""):
        """The first that is on show and has `text`, with spaces left out."""
        return self.run(
            """return [...document.querySelectorAll(arguments[0])].find(x =>
                x.getClientRects().length
                && x.textContent.replace(/\\s/g, "").includes(arguments[1]))""",
            selector,
            text.replace(" ", ""),
        )

    def click(self, selector, text=""):
        part = self.find(selector, text)
        self.run("arguments[0].scrollIntoView({block: 'nearest', inline: 'nearest'})", part)
        ActionChains(self.driver, duration=0).click(part).perform()
        self.settle()

    def count(self, selector):
        return self.run("return document.querySelectorAll(arguments[0]).length", selector)

    def visible(self, selector):
        """The text that can be seen in the matching elements."""
        return " ".join(self.run(_VISIBLE, selector).replace("−", "-").split())

    def pdf(self):
        return base64.b64decode(self.driver.print_page())
