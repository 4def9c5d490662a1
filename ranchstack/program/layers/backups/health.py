"""Checks that each backup source's key can list the bucket."""

import asyncio
from collections.abc import Callable
from functools import cache, cached_property

from ranchstack.components.backups import s3
from ranchstack.components.backups.key_check import KeyCheck
from ranchstack.components.errors import NotReady, Refused
from ranchstack.program.health.checks import Check, LayerHealth, not_checked
from ranchstack.program.health.symptoms import Subject, Symptom, Verdict

from .access import key_of
from .outputs import FOLDERS

s3.preload()  # or the client would load it only when the run is waiting for its answer


class BackupsHealth(LayerHealth):
    def checks(self, subject: Subject) -> list[Check]:
        return [self._key(source) for source in FOLDERS.entries(self.outputs)]

    async def _key(self, source: str) -> Check:
        key = key_of(self.outputs, source)
        try:
            await asyncio.shield(self._listing(key))
        except Refused:
            fix = f"`ranchstack backup verify {self.environment}` says why."
            yield Symptom(Verdict.FAILING, f"the key of {source} cannot list {key.bucket}", fix)
        except NotReady as error:  # the nodes may reach what this machine cannot
            yield not_checked(Verdict.INCONCLUSIVE, error)

    @cached_property
    def _listing(self) -> Callable[[KeyCheck], asyncio.Task[None]]:
        """Try each key once, since all clusters share that of an existing bucket. Shield it from any one's timeout."""
        return cache(lambda key: asyncio.create_task(asyncio.to_thread(key.require_listing)))


HEALTH = BackupsHealth
