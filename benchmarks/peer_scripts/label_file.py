"""Label a file of Q&A pairs with python-crfsuite: `label_file MODELS FILE`."""

import sys
from pathlib import Path

from benchmarks.peer_scripts.crfsuite_qa import labeller
from benchmarks.peer_scripts.score_file import through_lines

if __name__ == "__main__":
    through_lines(labeller(Path(sys.argv[1])), Path(sys.argv[2]))
