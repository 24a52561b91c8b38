"""The orders of elimination that libraries offer.

Their C code cannot be interrupted, so for a large graph this file is run as a program, which can be stopped.
"""

import pickle
import subprocess
import sys
from typing import Any

import numpy as np
import scipy.sparse.linalg


def minimum_degree(graph: Any) -> np.ndarray:
    # SciPy offers it only through a factorisation; this one drops all its fill and costs nothing.
    matrix = (graph + scipy.sparse.diags_array(2 * graph.sum(axis=0) + 1)).tocsc()
    options = {"SymmetricMode": True}
    factor = scipy.sparse.linalg.spilu(matrix, drop_tol=1, fill_factor=1, permc_spec="MMD_AT_PLUS_A", options=options)
    return np.argsort(factor.perm_c)


def metis(graph: Any) -> np.ndarray:
    import pymetis  # Not every platform has it.

    return np.array(pymetis.nested_dissection(pymetis.CSRAdjacency(graph.indptr, graph.indices))[0])


def in_own_process(method: Any, graph: Any, seconds: float | None) -> np.ndarray | None:
    """`method(graph)`, or None if it takes longer than `seconds`."""
    command = [sys.executable, "-P", __file__, method.__name__]
    try:
        done = subprocess.run(command, input=pickle.dumps(graph), capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return None
    if done.returncode:
        raise RuntimeError(f"Ordering the nodes failed with status {done.returncode}. {done.stderr.decode()}")
    return np.frombuffer(done.stdout, np.int64)


if __name__ == "__main__":
    sys.stdout.buffer.write(globals()[sys.argv[1]](pickle.load(sys.stdin.buffer)).astype(np.int64).tobytes())
