"""PGMax on a saved factor graph: prints its edge updates per CPU-second, and saves its opinions."""

import os
import sys
import time
from functools import partial

import numpy as np

SWEEPS = 30


def main(source: str, sink: str) -> None:
    # On one core XLA starts no threads, whose waiting would count against it.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import jax
    from pgmax import fgraph, fgroup, infer, vgroup

    model = np.load(source)
    users = vgroup.NDVarArray(num_states=2, shape=model["fields"].shape)
    graph = fgraph.FactorGraph(variable_groups=users)
    each = users[:]
    pairs = [[each[one], each[other]] for one, other in model["edges"].tolist()]
    potentials = np.arctanh(model["couplings"])[:, None, None] * np.array([[1, -1], [-1, 1]])
    graph.add_factors(fgroup.PairwiseFactorGroup(pairs, log_potential_matrix=potentials))
    bp = infer.build_inferer(graph.bp_state, backend="bp")
    start = bp.init(evidence_updates={users: np.outer(model["fields"], [-1, 1])})
    run = jax.jit(partial(bp.run, num_iters=SWEEPS, damping=0.0, temperature=1.0))
    jax.block_until_ready(run(start))
    began = time.process_time()
    end = jax.block_until_ready(run(start))
    print(2 * len(pairs) * SWEEPS / (time.process_time() - began))
    np.save(sink, infer.get_marginals(bp.get_beliefs(end))[users] @ np.array([-1, 1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
