import pytest

from unweave import _native


@pytest.fixture(params=_native.instruction_sets())
def core(request):
    """Each variant of the core that this processor runs."""
    return _native.load(request.param)
