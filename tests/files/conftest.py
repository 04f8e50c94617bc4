import pytest

from networks import read


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Read a network from text, through a file with the suffix given."""
    folder = tmp_path_factory.mktemp("networks")

    def run(suffix, text, **options):
        path = folder / f"net{suffix}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(path, **options)

    return run
