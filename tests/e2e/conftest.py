"""Each file here tells one story in order, in a sandbox of its own. Files run side by side."""

from pathlib import Path

import pytest

from tests.support.lab import Lab

# CI has no time for these. It has the same life cycle in the split layout, and quick tests of what the others cover.
LONG = (
    "test_acme.py",
    "test_aks_private.py",
    "test_backups.py",
    "test_gitops.py",
    "test_promotion.py",
    "test_rancher_options.py",
    "test_renewal.py",
    "test_rke2.py",
    "test_rotation.py",
    "test_single_layout.py",
    "test_unattended.py",
)


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.e2e)
            if item.path.name in LONG:
                item.add_marker(pytest.mark.long)


@pytest.fixture(scope="module")
def open_lab(tmp_path_factory):
    labs = []

    def open_one(environment, config, beside=None):
        """With `beside`, a further environment in that lab's project and sandbox."""
        labs.append(Lab(beside.folder if beside else tmp_path_factory.mktemp("project"), environment, config))
        return labs[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RANCHSTACK_SANDBOX_DIR", str(tmp_path_factory.mktemp("sandboxes")))
        yield open_one
        for lab in labs:
            lab.sandbox.down()
