import pytest

from tests.core.network import servers
from tests.core.network.servers import memory_keyring  # noqa: F401


@pytest.fixture(scope="session")
def orthanc(tmp_path_factory):
    """Shared, so each test gives its patients ids of their own."""
    with servers.orthanc(tmp_path_factory.mktemp("orthanc")) as archive:
        yield archive
