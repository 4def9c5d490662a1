"""The engine's events, in the form of its event log."""

from pulumi.automation import EngineEvent

from ranchstack.automation import Observer
from ranchstack.automation.pulumi_cli.events import EventLog
from ranchstack.program.stacks import StackId

DOWNSTREAM = StackId("prod", "downstream")
RKE2 = "rancher2:index/clusterV2:ClusterV2"
MASKED = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "ciphertext": "[secret]"}
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def urn(name, type_=RKE2, parent="Rke2Cluster"):
    return f"urn:pulumi:{DOWNSTREAM}::ranchstack::ranchstack:index:{parent}${type_}::{name}"


def step_event(op, name, type_=RKE2, **metadata):
    """`old` and `new` are the fields of each state, such as `inputs` and `protect`."""
    own = {"urn": urn(name, type_), "type": type_}
    states = {side: own | metadata.pop(side) for side in ("old", "new") if side in metadata}
    return {"resourcePreEvent": {"metadata": {"op": op} | own | states | metadata}}


def report_of(*events, failure=None, planning=True):
    log = EventLog(DOWNSTREAM, Observer(), planning)
    log.begin_attempt()
    for event in events:
        log.record(EngineEvent.from_json({"sequence": 0, "timestamp": 0} | event))
    return log.report(failure)
