"""Quix Streams with python-crfsuite: `quix_crfsuite ADDRESS SOURCE SINK keywords|sentiment MODELS`."""

import sys
from pathlib import Path

from benchmarks.peer_scripts.crfsuite_qa import labeller
from benchmarks.peer_scripts.quix import serve

if __name__ == "__main__":
    address, source, sink, work, folder = sys.argv[1:]
    serve(address, source, sink, labeller(Path(folder), with_topics=work == "keywords"))
