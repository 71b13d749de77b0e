"""Why a variant that gave the right output may still go wrong on another input."""

from hotloop.lab.bench import Bench, Variant
from hotloop.lab.rounding.difference import rounding_difference
from hotloop.lab.supervisor.process import Usage

_MOST_GROWTH = 1.25
_SPARE_MEMORY = 64 << 20
"""For what does not grow with the input, such as the last huge page of each array."""


def risk_on_other_inputs(bench: Bench, variant: Variant, usage: Usage, original: Usage) -> str | None:
    """`usage` and `original` are of runs of one command."""
    recipe = variant.recipe
    changes_allocation = recipe.compiler.huge_static or any(
        not name.startswith("OMP_") for name in recipe.env
    )
    before, after = original.largest_process_bytes, usage.largest_process_bytes
    if changes_allocation and after > _MOST_GROWTH * before + _SPARE_MEMORY:
        return (
            f"it takes {after >> 20} MiB of memory where the original takes {before >> 20}, "
            "so a larger input that fits now might not"
        )
    if not bench.project.check.states_tolerance and (reason := rounding_difference(bench, variant)):
        return f"it may round differently, and the check states no tolerance: {reason}"
    return None
