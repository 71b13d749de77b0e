"""Whether a variant may round differently from the original, and which flags keep it from that."""
