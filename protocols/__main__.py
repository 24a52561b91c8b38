"""List the studies."""

import importlib.util
import inspect
import pkgutil

import protocols

print("Run a study with `python -m protocols.NAME`; add --help for its options, or --quick for a short run.\n")
for module in pkgutil.iter_modules(protocols.__path__):
    if module.ispkg and importlib.util.find_spec(f"protocols.{module.name}.__main__"):
        summary = inspect.getdoc(importlib.import_module(f"protocols.{module.name}")) or ""
        print(f"  {module.name:<19}{summary.splitlines()[0]}")
