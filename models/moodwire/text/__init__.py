"""From text as people write it to flat arrays of tokens."""
