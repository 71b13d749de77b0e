"""Names a kernel's class from its static counts, and what usually speeds that class up."""

from hotloop.results.survey.records import Features, Metrics
from hotloop.surveying.metrics import LIBRARY_CALL_FLOPS

REMEDIES = {
    "streaming": "Limited by memory bandwidth. Fuse loops over the same arrays, drop temporary arrays, "
    "keep the stride at one, and store less precision where the result allows.",
    "stencil": "Neighbouring points are loaded again on later rows. Tile the outer loops so that those rows "
    "stay in cache, keep the contiguous index innermost, and fuse consecutive sweeps.",
    "dense with reuse": "Each value can serve many operations. Call a tuned BLAS if one fits; otherwise "
    "interchange for a stride of one, tile for cache, and unroll the outer loop into the inner.",
    "indirect": "Limited by the latency of gathers and scatters. Renumber or sort the data for locality, "
    "use narrower indices or a blocked format, and prefetch.",
    "compute-heavy": "Limited by arithmetic. Get it vectorised, inline what it calls, hoist invariant "
    "divisions and functions, and use a vector mathematics library.",
    "branchy": "Conditions keep it from being vectorised. Move invariant tests out of the loop, peel the "
    "boundary cases, and turn the rest into min, max or selects.",
}

_COMPUTE_BOUND = 1.0
"""B/F under ES0. That scheme counts no cache hits, so real traffic is then near a processor's balance."""


def kernel_class(metrics: Metrics, features: Features, called_flops: float = 0) -> str:
    """The first that fits, in the order in which the obstacles have to be removed.

    `called_flops` is the arithmetic of the routines that would be inlined into it.
    """
    references, flops = metrics.AR[0], metrics.FOP + called_flops
    # While the library works, neighbouring elements come from the cache, as ES2 has it.
    if features.library_calls and features.bytes[2] <= flops + LIBRARY_CALL_FLOPS * features.library_calls:
        return "compute-heavy"
    if metrics.Br >= 2 and 4 * metrics.Br >= metrics.St and 8 * metrics.Br > flops:
        return "branchy"
    if flops and features.bytes[0] <= _COMPUTE_BOUND * flops:
        return "compute-heavy"
    indirect = metrics.IAR[0] + features.gathers
    if indirect and 10 * indirect >= references:
        return "indirect"
    # AR counts a store twice, and the same place is often loaded too.
    distinct = references - 2 * features.stored_arrays
    reuses = flops > 0 and features.reused_references >= 2 and 2 * features.reused_references >= distinct
    if features.stencil_points >= (3 if reuses else 2):
        return "stencil"
    if reuses:
        return "dense with reuse"
    return "streaming" if references or not metrics.Br else "branchy"
