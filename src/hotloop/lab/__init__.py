"""Building, running, checking and timing. Every process and every clock is here."""
