import pytest

from tracekit.support import parallel


@pytest.mark.parametrize("count", [2, 9, 500])
def test_each_job_is_done_once_under_its_own_index(monkeypatch, count):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    with parallel.Workers() as workers:
        assert sorted(workers.map(pow, [(n, 2) for n in range(count)])) == [(n, n * n) for n in range(count)]


def test_shared_lots_keep_the_order_and_shrink_to_the_least(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    found = list(parallel.shared_lots(range(60), lambda _: 1, 5, 15))
    assert [len(lot) for lot in found] == [15, 15, 10, 6, 5, 5, 4]
    assert [item for lot in found for item in lot] == list(range(60))
