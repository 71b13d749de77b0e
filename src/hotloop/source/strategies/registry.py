"""The strategies, each under the kind of change that is declined if it raises a refusal."""

from hotloop.source.strategies import (
    arithmetic,
    array_memory,
    array_statements,
    invariants,
    normal_forms,
    objects,
    orders,
    threads,
    vectors,
)
from hotloop.source.strategies.batches import batch
from hotloop.source.strategies.candidates import Strategy
from hotloop.source.strategies.compaction import compact
from hotloop.source.strategies.complex_numbers import complex_products
from hotloop.source.strategies.compositions import compositions
from hotloop.source.strategies.headers import move_to_header
from hotloop.source.strategies.inline_hints import inline_hint
from hotloop.source.strategies.scalar_expansion import expand
from hotloop.source.strategies.vector_chains import vectorise

AT_LOOPS: dict[str, Strategy] = {
    "collapse": threads.collapse,
    "simd": vectors.simd,
    "schedule": threads.schedule,
    "parallelize": threads.parallelize,
    "merge": threads.one_region,
    "nowait": threads.barriers,
    "atomic": threads.locks,
    "unroll": threads.unroll,
    "nonmonotonic": threads.nonmonotonic,
    "restrict": vectors.restrict,
    "fuse": orders.fuse,
    "jam-statements": array_statements.jam_statements,
    "interchange": orders.interchange,
    "tile": orders.tile,
    "distribute": compositions,
    "expand": expand,
    "scalarise": normal_forms.scalarised,
    "substitute": normal_forms.without_counters,
    "uncollapse": vectorise,
    "sink": normal_forms.made_perfect,
    "complex": complex_products,
    "compact": compact,
    "split": vectors.split,
    "skew": vectors.skew,
    "hoist": invariants.hoist,
    "tabulate": invariants.tabulate,
    "batch": batch,
    "remember": invariants.remember,
    "specialise": invariants.specialise,
    "unit-divisors": invariants.unit_divisors,
    "reciprocal": arithmetic.reciprocal,
    "split-sum": arithmetic.split_sums,
    "matmul": arithmetic.matmul,
    "vector-functions": arithmetic.vector_functions,
}
AT_WHILE_LOOPS = "remember", "batch"
"""Those of them that need no counted loop."""
AT_REGIONS: dict[str, Strategy] = {"firstprivate": threads.firstprivate, "masked": threads.masked}
AT_ROUTINES: dict[str, Strategy] = {
    "fuse-statements": array_statements.fuse_statements,
    "scalarise": normal_forms.foralls,
    "blend": array_statements.blend,
    "count": array_statements.count_ones,
    "small-arrays": array_memory.small_arrays,
    "keep-arrays": array_memory.keep_arrays,
    "assumed-shape": array_memory.assumed_shape,
    "result-to-argument": array_memory.result_to_argument,
    "reference": objects.references,
    "fixed": objects.fixed_arrays,
    "scratch": objects.scratch,
    "reserve": objects.reserve,
    "flush": objects.flush,
    "powers": arithmetic.powers,
    "inline-hint": inline_hint,
    "header": move_to_header,
}
"""They start at `view.whole` of a hot routine, which need have no loop."""
RESPELLING = "atomic", "unroll", "nonmonotonic", "masked"
"""Those that may give a directive a newer spelling."""
