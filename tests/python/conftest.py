import numpy as np
import pytest
from models import Net

import spiketrace as st


@pytest.fixture(autouse=True)
def _no_conditions():
    yield
    st.clear_conditions()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def learner():
    return st.compile(Net(), inputs=("batch", 9), loss=st.losses.cross_entropy)


@pytest.fixture
def x(rng):
    return rng.random((12, 3, 9)) < 0.3


@pytest.fixture
def labels():
    return np.array([2, 0, 3])
