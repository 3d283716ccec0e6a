"""Print the CPU seconds of bitermplus's sweeps over given biterms: `bitermplus_gibbs FILE TOPICS SWEEPS`."""

import sys
import time

import bitermplus
import numpy as np
from scipy import sparse

if __name__ == "__main__":
    biterms, topics, sweeps = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    counts = np.bincount(biterms.ravel())
    seconds = []
    # Its set-up is timed apart and taken off, so that only sampling is compared.
    for iterations in (0, sweeps):
        words = sparse.csr_matrix(counts[None, :]), np.arange(len(counts)).astype(str)
        model = bitermplus.BTM(*words, T=topics, alpha=50 / topics, beta=0.01, seed=1)
        given = [biterms.tolist()]
        start = time.process_time()
        model.fit(given, iterations=iterations, verbose=False)
        seconds.append(time.process_time() - start)
    print(seconds[1] - seconds[0])
