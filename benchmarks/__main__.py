"""`python -m benchmarks [NAME ...]` measures again, and rewrites those tables in docs/reference/performance.md."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "reference" / "performance.md"
# A table's two header lines stay; its rows are those that the benchmark prints. Targets stay on the terminal.
TABLE = re.compile(r"(<!-- benchmarks\.(\w+) -->\n\|.*\n\|.*\n)(?:\|.*\n)*")


def measure(name: str) -> str:
    # Some systems pin OpenBLAS to an older processor, which would flatter us against NumPy and SciPy.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    printed = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    print(printed, flush=True)
    return "".join(line for line in printed.splitlines(keepends=True) if line.startswith("|"))


known = [name for _, name in TABLE.findall(PAGE.read_text())]
known += re.findall(r"^\| `(\w+)` \|[^|]*\|$", PAGE.read_text(), re.MULTILINE)  # These are summed up by hand.
known = list(dict.fromkeys(known))
if unknown := set(sys.argv[1:]) - set(known):
    sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from {', '.join(known)}.")
for name in sys.argv[1:] or known:
    rows, page = measure(name), PAGE.read_text()
    if table := next((match for match in TABLE.finditer(page) if match[2] == name), None):
        PAGE.write_text(page[: table.end(1)] + rows + page[table.end() :])
