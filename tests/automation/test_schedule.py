import threading

import pytest

from ranchstack.automation import LayerReport, Report, Result
from ranchstack.automation.report import Step
from ranchstack.automation.schedule import run_in_order
from ranchstack.program.stacks import StackId

BACKUPS, CLUSTER, RANCHER = (StackId("prod", layer) for layer in ("backups", "cluster", "rancher"))


def test_a_slow_layer_delays_only_its_consumers():
    rancher_ran, order = threading.Event(), []

    def work(stack, earlier):
        assert stack != BACKUPS or rancher_ran.wait(30)
        order.append((stack, [report.stack for report in earlier]))
        if stack == RANCHER:
            rancher_ran.set()
        return LayerReport(stack, Result.SUCCEEDED)

    run_in_order({BACKUPS: [], CLUSTER: [], RANCHER: [CLUSTER]}, work, print, parallel=2)
    assert order == [(CLUSTER, []), (RANCHER, [CLUSTER]), (BACKUPS, [])]


CHANGED = LayerReport(BACKUPS, Result.SUCCEEDED, [Step("create", "type", "name", "urn")])
REFUSED = LayerReport(CLUSTER, Result.FAILED, refused=True)
WAITING = LayerReport(RANCHER, Result.WAITING)


@pytest.mark.parametrize(
    ("operation", "layers", "status"),
    [
        ("up", [CHANGED], 0),
        ("up", [CHANGED, WAITING], 3),
        ("preview", [CHANGED, WAITING], 0),
        ("up", [LayerReport(CLUSTER, Result.FAILED), WAITING], 1),
        ("up", [REFUSED], 2),
        ("up", [CHANGED, REFUSED], 1),
    ],
)
def test_status_2_means_that_nothing_changed(operation, layers, status):
    assert Report("prod", operation, layers).status == status
