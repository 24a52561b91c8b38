"""The studies, one subpackage each, and the runner they share. `python -m protocols` lists them."""
