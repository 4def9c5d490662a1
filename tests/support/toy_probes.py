"""Probes that misbehave, in a module that the probe process can import quickly."""

import asyncio
import os
import subprocess
import sys
from dataclasses import dataclass

from ranchstack.probes.calls import probe


@dataclass(frozen=True)
class Login:
    user: str
    password: str


async def noisy_echo(login):
    print("from Python", flush=True)
    os.write(1, b"from a library")
    return login


async def process_id():
    return os.getpid()


async def start_plugin():
    return subprocess.Popen(["sleep", "600"]).pid


async def fail(login):
    raise ValueError(f"{login.user} cannot log in with {login.password}") from KeyError(login.password)


@probe("crashing")
async def crash():
    print("first words\nlast words", file=sys.stderr, flush=True)
    os._exit(7)


@probe("waiting for nothing", waits="seconds")
async def hang(seconds):
    await asyncio.Event().wait()
