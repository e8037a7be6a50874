"""Headless Chromium, controlled through a pipe. It resolves no host name, so the page must work offline."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_FLAGS = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
_FLAGS += ["--no-sandbox"] * (os.geteuid() == 0)  # it will not start as root otherwise


class Tab:
    def __init__(self, process):
        self.events = []
        self._process, self._message_ids, self._session = process, count(1), {}
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "DOM", "CSS"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        message_id = next(self._message_ids)
        self._process.stdin.write(
            json.dumps({"id": message_id, "method": method, "params": params, **self._session}).encode() + b"\0"
        )
        self._process.stdin.flush()
        return self._read_until(lambda message: message.get("id") == message_id)["result"]

    def open(self, path):
        self.send("Page.navigate", url=path.as_uri())
        self.evaluate("new Promise(done => document.readyState == 'complete' ? done() : onload = () => done())")

    def evaluate(self, expression):
        return self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)[
            "result"
        ].get("value")

    def count_glyphs_by_font(self, expression):
        """Return the number of glyphs that each font rendered for the element that `expression` evaluates to."""
        self.send("DOM.getDocument")
        element = self.send("Runtime.evaluate", expression=expression)["result"]["objectId"]
        fonts = self.send("CSS.getPlatformFontsForNode", **self.send("DOM.requestNode", objectId=element))["fonts"]
        return {font["familyName"]: font["glyphCount"] for font in fonts}

    def _read_until(self, predicate):
        while True:
            buffer = bytearray()
            while (byte := self._process.stdout.read(1)) != b"\0":
                assert byte, "Chromium has exited."
                buffer += byte
            if predicate(message := json.loads(buffer)):
                return message
            self.events.append(message)


@contextmanager
def launch_chromium(profile):
    command = [CHROMIUM, *_FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"]
    # It takes commands on descriptor 3 and answers on 4, and it quits when they close.
    shell_command = [
        "sh",
        "-c",
        'exec timeout 120 "$@" --remote-debugging-pipe 3<&0 4>&1 >/dev/null 2>&1',
        "sh",
        *command,
    ]
    with subprocess.Popen(shell_command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()
