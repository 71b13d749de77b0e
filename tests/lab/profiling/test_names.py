import pytest

from hotloop.lab.profiling.names import is_outlined, readable


@pytest.mark.parametrize(
    ("symbol", "name", "outlined"),
    [
        ("relax._omp_fn.12", "relax", True),
        ("_ZL9conj_gradPiS_._omp_fn.0", "conj_grad", True),
        ("_ZN4mesh4stepEv.omp_outlined_debug__.3", "mesh::step", True),
        ("_QMsolverPrelax..omp_par.1", "solver::relax", True),
        ("__solver_MOD_relax.constprop.0.cold", "solver::relax", False),
        ("_QFhostPinner", "host::inner", False),
        ("MAIN__", "main", False),
        ("pow@@GLIBC_2.29", "pow", False),
    ],
)
def test_names_are_the_programmers(symbol, name, outlined):
    assert readable([symbol]) == {symbol: name}
    assert is_outlined(symbol) == outlined
