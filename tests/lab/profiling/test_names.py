import pytest

from hotloop.lab.profiling.names import is_outlined, plain_name, readable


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


def test_plain_names_have_no_template_arguments():
    names = {
        "std::map<int, std::vector<double> >::operator[]": "std::map::operator[]",
        "std::operator<< <std::char_traits<char> >": "std::operator<<",
        "std::__cxx11::basic_string<char>::compare": "std::basic_string::compare",
        "std::__find_if<int*, Grid::operator()(int)::{lambda(int)#1}>": "std::__find_if",
        "operator new[]": "operator new",
        "apply_operator": "apply_operator",
    }
    assert {name: plain_name(name) for name in names} == names
