"""Work that threads share."""

import threading

from avatar.threads import cached_once, in_order


def test_a_property_is_computed_once_however_many_threads_ask():
    computed = []
    all_asking = threading.Barrier(6)

    class Owner:
        @cached_once
        def value(self):
            computed.append(self)
            threading.Event().wait(0.05)  # long enough for the others to arrive
            return object()

    def ask(owner):
        all_asking.wait()
        return owner.value

    owners = [Owner(), Owner()]
    values = list(in_order(ask, 3 * owners, workers=6))
    assert len(computed) == 2
    assert values == 3 * [owner.value for owner in owners]


def test_work_stays_in_order_and_only_just_ahead():
    taken = []
    items = (taken.append(number) or number for number in range(50))
    for expected, answer in enumerate(in_order(lambda number: -number, items, workers=3)):
        assert answer == -expected
        assert len(taken) <= expected + 1 + 3
