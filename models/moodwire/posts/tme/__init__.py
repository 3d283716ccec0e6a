"""Topic-level maximum entropy, TME (Rao et al. 2016): sentiment and emotions from words and topics."""
