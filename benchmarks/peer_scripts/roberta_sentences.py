"""The CPU seconds that roberta-base takes in transformers: `roberta_sentences MODELS BATCH`.

It reads a JSON array of sentences on standard input. In batches, they are first sorted by length, so that
there is little padding. It runs on one thread, which gives the most sentences for a CPU-second.
"""

import json
import sys
import time

import torch
from transformers import pipeline

if __name__ == "__main__":
    torch.set_num_threads(1)
    classify = pipeline("text-classification", sys.argv[1], top_k=None, device="cpu")
    sentences, batch = sorted(json.load(sys.stdin), key=len), int(sys.argv[2])
    classify(sentences[:batch], batch_size=batch, truncation=True)
    start = time.process_time()
    classify(sentences, batch_size=batch, truncation=True)
    print(time.process_time() - start)
