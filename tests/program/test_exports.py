"""Whatever a stack stored as a secret stays one, wherever it is passed on."""

import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pulumi
import pytest
from pulumi.runtime import rpc

from ranchstack.components import Refused
from ranchstack.program.exports import Exports
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.main import main
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import StackId

DEV = StackId("dev")


class Stored(pulumi.runtime.Mocks):
    """It answers a stack reference as the engine does."""

    def __init__(self, plain, secret, lists_secrets):
        outputs = plain | {key: rpc.wrap_rpc_secret(value) for key, value in secret.items()}
        self.answer = {"outputs": outputs} | ({"secretOutputNames": sorted(secret)} if lists_secrets else {})

    def new_resource(self, args):
        return args.name, self.answer

    def call(self, args):
        return {}


def secrecy(program, plain, secret, lists_secrets=True):
    """Run `program` on a stack with those outputs. Returns the values that it returns, and which are secret."""

    async def run():
        pulumi.runtime.set_mocks(Stored(plain, secret, lists_secrets), "ranchstack", "dev", preview=False)
        outputs = {key: pulumi.Output.from_input(value) for key, value in (await program()).items()}
        values = {key: await output.future() for key, output in outputs.items()}
        return values, {key for key, output in outputs.items() if await output.is_secret()}

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(contextvars.Context().run, asyncio.run, run()).result()


async def refused_run():
    with pytest.raises(Refused, match="has no settings"):
        await main()
    return pulumi.runtime.get_root_resource().outputs


def test_a_run_that_stops_keeps_each_output_as_secret_as_it_was():
    plain = {"backupBucket": "snapshots"}
    secret = {"myDatabasePassword": "canary", "backupAccessKeys": {"apps": "canary"}}
    assert secrecy(refused_run, plain, secret) == (plain | secret, set(secret))


def test_all_outputs_stay_secret_if_the_engine_does_not_say_which_are():
    assert secrecy(refused_run, {"a": "text"}, {"b": "canary"}, lists_secrets=False)[1] == {"a", "b"}


def test_the_entries_of_clusters_that_a_run_did_not_reach_stay_secret():
    async def paused_run():
        exports = Exports(await StackOutputs.read(DEV))
        exports.stopped(SimpleNamespace(exports={"backupAccessKeys": {"edge": "new"}}))
        exports.register()
        return pulumi.runtime.get_root_resource().outputs

    values, secret = secrecy(paused_run, {}, {"backupAccessKeys": {"apps": "canary"}})
    assert (values, secret) == ({"backupAccessKeys": {"apps": "canary", "edge": "new"}}, {"backupAccessKeys"})


def test_a_secret_of_an_upstream_stack_reaches_the_next_layer_as_a_secret():
    async def consumer():
        return vars((await StackOutputs.read(DEV)).get(SNAPSHOTS, "apps"))

    plain = {key.name: {"apps": "text"} for key in SNAPSHOTS.fields.values()}
    secret = {key: {"apps": "canary"} for key in ("backupAccessKeys", "backupSecretKeys")}
    assert secrecy(consumer, plain, secret)[1] == {"access_key", "secret_key"}


def test_a_run_that_stops_overwrites_the_last_fingerprints_and_pause_because_the_engine_would_keep_them():
    async def failed_run():
        exports = Exports(await StackOutputs.read(DEV))
        exports.record({"gitops.apps": {"result": "failed", "inTurn": False}}, {}, stamp=True)
        exports.register()
        return pulumi.runtime.get_root_resource().outputs

    pause = [{"reason": "dns", "instruction": "Create the record."}]
    values, _ = secrecy(failed_run, {"waitingFor": pause}, {"runFingerprints": {"dev": {"settings": "old"}}})
    assert (values["runFingerprints"], values["waitingFor"]) == ({"dev": {}}, [])
