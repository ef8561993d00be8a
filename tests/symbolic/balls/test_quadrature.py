"""Ctrl-C reaches the caller of a quadrature, wherever it arrives."""

import signal
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest
from flint import arb

from gibbsym.symbolic.balls.quadrature import _by_arb


def test_an_interrupt_that_is_dropped_on_the_way_is_raised(request):
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach the main thread only")
    # A process that was started in the background ignores the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))

    def at_a_point(x, analytic):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return x

    outer = SimpleNamespace(spend=lambda calls: None)
    with pytest.raises(KeyboardInterrupt):
        _by_arb(SimpleNamespace(at_a_point=at_a_point, outer=outer), arb(0), arb(1), arb(1), 1, 53)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
