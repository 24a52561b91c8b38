"""Evaluate JavaScript in Node, or in headless Chromium where there is no Node."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

NODES = ("node", "nodejs")
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# Chromium's sandbox cannot start as root or in most containers. It is shown only our own page, and resolves no host.
_BROWSER_OPTIONS = ("--headless", "--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND")
_TIMEOUT = 300


class JavaScriptError(RuntimeError):
    """The engine is installed, but gave no result."""


def find_engine(names: tuple[str, ...] = NODES + BROWSERS) -> Path | None:
    return next((Path(path) for name in names if (path := shutil.which(name))), None)


def evaluate(engine: Path, source: str, expression: str, page: str = "") -> Any:
    """The JSON value of `expression` after `source` has run. A browser loads the HTML of `page` first."""
    script = f"{source}\nconst outcome = `RESULT:${{encodeURIComponent(JSON.stringify({expression}))}}:END`;\n"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        if engine.name in NODES:
            script += "console.log(outcome);"
            arguments = [str(folder / "check.js")]
        else:
            script += "document.body.textContent = outcome;"
            (folder / "check.html").write_text(f'{page}<body><script src="check.js"></script>', encoding="utf-8")
            address = (folder / "check.html").as_uri()
            arguments = [*_BROWSER_OPTIONS, f"--user-data-dir={folder / 'profile'}", "--dump-dom", address]
        (folder / "check.js").write_text(script, encoding="utf-8")
        try:
            done = subprocess.run(
                [engine, *arguments], capture_output=True, encoding="utf-8", errors="replace", timeout=_TIMEOUT
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise JavaScriptError(f"{engine.name} did not run: {error}") from error
    if not (result := re.search(r"RESULT:(\S*):END", done.stdout)):
        raise JavaScriptError(f"{engine.name} gave no result (status {done.returncode}): {done.stderr[-300:].strip()}")
    return json.loads(unquote(result[1]))
