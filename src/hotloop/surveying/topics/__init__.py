"""Which known applications and fields a code resembles, by latent semantic indexing of its words."""
