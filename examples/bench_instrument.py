"""A stand-in for a bench, run by `flaky_bench.py`: one JSON request a line, and one reply. It is slow, its meters are
noisy, each edge's multiplier has errors of its own, and now and then it hangs or garbles a reply."""

import json
import sys
import time

import numpy as np

edges, seed = np.array(json.loads(sys.argv[1])), int(sys.argv[2])
nodes = np.eye(edges.max() + 1)
incidence, board, luck = nodes[edges[:, 0]] - nodes[edges[:, 1]], np.random.default_rng(0), np.random.default_rng(seed)
gains, offsets = board.normal(1, 0.01, (2, len(edges))), board.normal(0, 3, len(edges))
drops = np.zeros((2, len(edges)))
print("ready", flush=True)

for line in sys.stdin:
    twin, gates, held = json.loads(line)
    # These resistors are not quite the network's nominal ones.
    matrix, feeds = incidence.T * (np.array(gates) - 0.6) @ incidence, np.zeros(len(nodes))
    for node, voltage in held:
        matrix[node], feeds[node] = nodes[node], voltage
    voltages = np.linalg.solve(matrix, feeds)
    drops[twin] = incidence @ voltages
    free, clamped = gains * drops
    readings = 1377 * (free**2 - clamped**2) + luck.normal(offsets, 0.02)
    time.sleep(60 if luck.random() < 0.003 else 0.001)
    reply = json.dumps([luck.normal(voltages, 1e-4).tolist(), readings.tolist()])
    print(reply[:40] if luck.random() < 0.003 else reply, flush=True)
