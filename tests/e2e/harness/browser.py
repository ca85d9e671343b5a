"""A page in Chromium, as a reader sees it."""

from selenium.webdriver.common.by import By

from .waiting import wait_until

MARKUP = '</script><!--<img src=x onerror="document.title=1">'
MARKUP_SCENARIO = r"""
    local throng = require "throng"
    throng.user { name = "<b>", wait = 0.05, tasks = { { name = "read", run = function(u)
      u:get("/page", { name = "/user/<id>\n\255" })
      u:get("/page"):check(false, [[%s]])
    end } } }
""" % MARKUP


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url):
        self.driver.get(str(url))

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def text(self, selector):
        """What shows of an element; nothing if it is hidden or missing."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".find(node => node.checkVisibility())?.innerText ?? ''", selector)

    def wait_for_text(self, selector, text):
        wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}", interval=0.1)

    def type(self, name, *keys):
        field = self.find(f"[name={name}]")
        field.clear()
        field.send_keys(*keys)

    def table(self, title):
        """The rows below the head, each by its column titles."""
        head, *rows = self.evaluate(
            "[...document.querySelectorAll(arguments[0])]"
            ".map(row => [...row.cells].map(cell => cell.textContent))",
            f'[aria-label="{title}"] tr:not(dialog *)')
        return [dict(zip(head, row)) for row in rows]

    def complaints(self):
        """Script errors, policy violations and failed loads since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
