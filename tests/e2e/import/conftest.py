import pytest
from harness.importing import convert, replay
from harness.jmeter_plan import plan, server


@pytest.fixture
def play(throng, target):
    """Imports a JMeter plan for the target, which must import whole, and runs it."""

    def run(*children, options=(), code=0, **props):
        scenario, _ = convert(throng, "plan.jmx", plan(server(target), *children, **props))
        return replay(throng, scenario, *options, code=code)

    return run
