"""Time as work times cost: formulas from exact counts, scaled by the timed runs nearest to the target."""
