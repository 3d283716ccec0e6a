from benchmarks.chaos.checker import Comparison, compare, users_that_differ
from benchmarks.chaos.run import Plan, run


def test_the_checker_sees_what_is_lost_invented_overwritten_or_repeated():
    versions = [((b"a", None), 2), ((b"a", b"1"), 1), ((b"b", b"1"), 1), ((b"c", b"1"), 1)]
    found = [(b"a", None), (b"b", b"1"), (b"c", b"1")]
    assert compare(versions, found) == Comparison(3, missing=0, unexpected=0, stale=0, duplicates=0)
    found = [(b"a", b"1"), (b"a", None), (b"a", b"1"), (b"c", b"1"), (b"d", b"1")]
    assert compare(versions, found) == Comparison(3, missing=1, unexpected=1, stale=1, duplicates=1)


def test_only_an_erased_users_post_may_have_a_tombstone_for_its_result():
    versions = [((b"a", b'{"user":"ada"}'), 1), ((b"b", b'{"user":"bob"}'), 1)]
    found = compare(versions, [(b"a", None), (b"b", None)], erased={"ada"})
    assert found == Comparison(2, missing=1, unexpected=1, stale=1, duplicates=0)


def test_users_may_differ_by_the_margin_and_no_more():
    expected = {("s", "sure"): 0.9, ("s", "borderline"): 0.61, ("s", "unknown"): 0.5}
    assert users_that_differ(expected, {("s", "sure"): 0.89}) == 0
    assert users_that_differ(expected, {("s", "sure"): 0.87}) == 1
    assert users_that_differ(expected, {("s", "unknown"): 0.7, ("s", "stranger"): 0.1}) == 3


def test_nothing_is_lost_or_invented_after_a_few_faults():
    """`make chaos` has every kind. With this seed they are a model swap, refused results and a kill."""
    plan = Plan(
        faults=3,
        messages=0,
        rate=500,
        users=300,
        session_timeout_ms=3000,
        request_timeout_ms=8000,
        retrain_interval=30,
    )
    figures = list(run(plan, print))
    # Times are for `make chaos` to judge, since a busy machine stretches them.
    assert [str(figure) for figure in figures if figure.missed and figure.unit != "s"] == []
