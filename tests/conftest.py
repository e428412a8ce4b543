import pytest
from worlds import fit, world


@pytest.fixture(scope="session")
def people():
    return world(4000)


@pytest.fixture(scope="session")
def study(people):
    return fit(people)
