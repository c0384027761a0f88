import itertools

import pytest
from PIL import Image

from dbt_mass.cohort.phantom import Phantom
from dbt_mass.workspace.importing import import_path
from dbt_mass.workspace.store import Workspace
from slicer_stand_in import Slicer, serving

SEEDS = itertools.count(200)


@pytest.fixture(scope="package")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("served") / "workspace", create=True)


@pytest.fixture(scope="package")
def server(workspace):
    with serving(workspace.folder) as served:
        yield served


@pytest.fixture
def slicer(server, tmp_path, request):
    return Slicer(server.url, tmp_path / "slicer", request.node.name[:60])


@pytest.fixture
def add(workspace):
    """Imports a file or folder beside the running server, and returns the case's id."""

    def imported(path, **settings):
        result = import_path(workspace, path, **settings)
        assert not result.problems
        return result.case_ids[0]

    return imported


@pytest.fixture
def case(add, tmp_path):
    """A new simulated mammogram with two masses."""
    phantom = Phantom(next(SEEDS), (1, 500, 380))
    Image.fromarray(phantom.scan.slice()).save(tmp_path / "scan.png")
    phantom.id = add(tmp_path / "scan.png")
    return phantom
