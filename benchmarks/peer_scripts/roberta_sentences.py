"""The CPU seconds that roberta-base takes in transformers: `roberta_sentences MODELS BATCH...`.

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
    sentences = sorted(json.load(sys.stdin), key=len)
    classify(sentences[:8], truncation=True)
    for batch in sys.argv[2:]:
        start = time.process_time()
        classify(sentences, batch_size=int(batch), truncation=True)
        print(time.process_time() - start)
