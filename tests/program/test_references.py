import pytest

from ranchstack.components import Refused, Waiting
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import StackId

STACK = StackId("prod", "downstream")


def test_a_cluster_that_is_not_published_yet_is_waited_for():
    with pytest.raises(Waiting, match=r"prod\.downstream has not published cluster edge"):
        StackOutputs(STACK, {"kubeconfigs": {"apps": "text"}}).get(DOWNSTREAM, "edge")


def test_a_secret_under_another_key_is_refused_by_stack():
    with pytest.raises(Refused, match=r"prod\.downstream: .*kubeconfigs.* cannot be decrypted"):
        StackOutputs(STACK, {"kubeconfigs": {}}).require_readable()
