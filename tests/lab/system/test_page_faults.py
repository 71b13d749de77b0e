import resource

from hotloop.lab.system.page_faults import page_costs


def faults_of(size, seconds):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    costs = page_costs(size, seconds)
    assert 0 < costs.cheapest <= costs.dearest
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


def test_new_pages_are_touched_until_the_size_or_the_time_is_reached():
    assert faults_of(96 << 20, 600) > 2 * faults_of(1 << 30, 0)
