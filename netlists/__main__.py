import sys
import warnings

import tyro

from circuits.exceptions import InputError, as_note
from netlists.options import Options

if __name__ == "__main__":
    options = tyro.cli(Options, prog="python -m netlists", config=(tyro.conf.FlagCreatePairsOff,))
    # Imported here so that `--help` answers at once.
    from netlists.export import export

    warnings.formatwarning = as_note
    try:
        export(options)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
