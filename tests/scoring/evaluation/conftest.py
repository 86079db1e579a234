import pytest

from tests.scoring.evaluation.towns import source_of, town


@pytest.fixture(scope="package")
def tables():
    return town()


@pytest.fixture(scope="package")
def source(tables, tmp_path_factory):
    return source_of(tmp_path_factory.mktemp("town"), tables)
