"""How runs are shared among lanes and threads. No choice here changes a result."""

from numba_kernels.lanes import LANES

# From so many multiply-adds in a factorisation: the time of a run by itself, as a share of a full group's.
_LONE_SHARES = ((1e6, 2.2 / LANES), (1e5, 3.5 / LANES), (0, 1.0))
# A factorisation repays a further thread for each so many, and those then give about this gain each.
_WORK_PER_THREAD, _GAIN_PER_THREAD = 3e6, 0.5


def share_runs(count: int, threads: int, multiply_adds: float) -> tuple[list[slice], int]:
    """The groups, and the threads that each may use. Runs that leave lanes or threads idle may do better alone."""
    left_over = count % (LANES * threads)

    def team(groups: int) -> int:
        return max(min(threads // groups, int(multiply_adds / _WORK_PER_THREAD)), 1)

    def duration(groups: int) -> float:
        return -(-groups // threads) / (1 + _GAIN_PER_THREAD * (team(groups) - 1))

    share = next(share for least, share in _LONE_SHARES if multiply_adds >= least)
    alone = left_over if left_over and share * duration(left_over) < duration(-(-left_over // LANES)) else 0
    groups = [slice(first, min(first + LANES, count)) for first in range(0, count - alone, LANES)]
    groups += [slice(run, run + 1) for run in range(count - alone, count)]
    return groups, team(len(groups))
