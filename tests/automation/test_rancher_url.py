"""The report of an `up` has Rancher's address, from what the run has already seen."""

from dataclasses import replace

from ranchstack.automation import LayerReport, Result
from ranchstack.automation.resource_types import STACK
from ranchstack.automation.update import rancher_url
from ranchstack.program.stacks import StackId
from tests.support.engine_events import MASKED, report_of, step_event

RANCHER = StackId("prod", "rancher")
BEFORE = {RANCHER: [{"type": STACK, "outputs": {"rancherUrl": "https://old.example.com"}}]}


def ran(**outputs):
    event = step_event("same", "ranchstack-prod.rancher", STACK, new={"outputs": outputs})
    return replace(report_of({"resOutputsEvent": event["resourcePreEvent"]}, planning=False), stack=RANCHER)


def test_a_stack_that_ran_gives_its_new_address():
    assert rancher_url([ran(rancherUrl="https://new.example.com")], BEFORE) == "https://new.example.com"


def test_a_skipped_stack_gives_its_stored_address():
    assert rancher_url([LayerReport(RANCHER, Result.UNCHANGED)], BEFORE) == "https://old.example.com"


def test_there_is_no_address_once_rancher_is_removed_or_if_it_is_masked():
    assert rancher_url([ran()], BEFORE) is None
    assert rancher_url([ran(rancherUrl=MASKED)], BEFORE) is None
