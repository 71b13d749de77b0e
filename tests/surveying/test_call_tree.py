from hypothesis import given
from hypothesis import strategies as st

from hotloop.surveying.call_tree import place_routines
from tests.surveying.projects import fortran_project


def test_mll_follows_the_deepest_chain_of_callers(tmp_path):
    text = """
        program p
          call leaf
          do i = 1, 9
            call middle
          end do
        end
        recursive subroutine middle
          do j = 1, 9
            do k = 1, 9
              x = leaf()
              call middle
            end do
          end do
        end
        function leaf()
          do m = 1, 9
          end do
        end
    """
    project = fortran_project(tmp_path, {"p.f90": text})
    assert [loop.MLL for loop in project.loops] == [0, 1, 2, 3]
    routines = project.files[0].routines
    assert [routine.recursive for routine in routines] == [False, True, False]
    assert [routine.deepest_caller for routine in routines] == [None, ("p.f90", 0), ("p.f90", 1)]


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), max_size=3), min_size=6, max_size=6)
)
def test_levels_are_those_of_the_deepest_chain_without_repeats(calls):
    edges = [[(callee, loops, number) for number, (callee, loops) in enumerate(each)] for each in calls]
    deepest = [0] * len(edges)

    def follow(chain, level):
        deepest[chain[-1]] = max(deepest[chain[-1]], level)
        for callee, loops, _ in edges[chain[-1]]:
            if callee not in chain:
                follow([*chain, callee], level + loops)

    for start in range(len(edges)):
        follow([start], 0)
    places = place_routines(edges, [False] * len(edges))
    assert [place.level for place in places] == deepest
    assert all(place.caller is None or places[place.caller].depth < place.depth for place in places)


def test_a_long_chain_and_a_dense_cycle_end():
    chain = [[(number + 1, 1, 0)] for number in range(5000)] + [[]]
    assert place_routines(chain, [False] * len(chain))[-1].level == 5000
    dense = [[(callee, 1, callee) for callee in range(40)] for _ in range(40)]
    assert max(place.level for place in place_routines(dense, [False] * 40)) == 39
