import pytest

from tests.faults.reading import release


@pytest.fixture
def url(postgres):
    release(url := postgres.new_database(), "1")
    return url
