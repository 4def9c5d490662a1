"""Runs the layers' health checks. Importing this loads them all, which the probe process does ahead of time."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec

from .. import layers
from ..outputs import Outputs
from .checks import TIMEOUT_SECONDS, Check, LayerHealth, not_checked
from .symptoms import Subject, Symptom, Verdict

_AT_ONCE = 24


def _health_of(layer: str) -> type[LayerHealth]:
    """Find it by its module's name, because the `Layer` itself would load every settings model."""
    module = f"{layers.__name__}.{layer}.health"
    return import_module(module).HEALTH if find_spec(module) else LayerHealth


_HEALTH = {layer: _health_of(layer) for layer in layers.LAYERS}


async def run_checks(environment: str, outputs: Outputs, subjects: Sequence[Subject]) -> list[list[Symptom]]:
    """Return what is wrong with each of `subjects`."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_AT_ONCE))
    slots, by_layer = asyncio.Semaphore(_AT_ONCE), dict[str, LayerHealth]()
    by_layer |= {layer: health(environment, outputs, by_layer) for layer, health in _HEALTH.items()}

    async def collect(health: LayerHealth, check: Check) -> list[Symptom]:
        found: list[Symptom | None] = []
        try:
            async with slots, asyncio.timeout(TIMEOUT_SECONDS):
                async for symptom in check:
                    found.append(symptom)
        except KeyError:
            found.append(Symptom(Verdict.INCOMPLETE, "it is not fully deployed", f"Run {health.up_command()}."))
        except Exception as error:  # whatever stops a check, the layer cannot be called healthy
            found.append(not_checked(Verdict.UNCHECKED, error))
        return list(filter(None, found))

    async def symptoms_of(subject: Subject) -> list[Symptom]:
        health = by_layer[subject.part.layer]
        results = await asyncio.gather(*(collect(health, check) for check in health.checks(subject)))
        found = [symptom for result in results for symptom in result]
        # What was removed by hand explains why a server does not answer.
        explained = any(symptom.verdict is Verdict.DRIFTED for symptom in found)
        return list(dict.fromkeys(one for one in found if not (explained and one.verdict is Verdict.UNCHECKED)))

    return await asyncio.gather(*map(symptoms_of, subjects))
