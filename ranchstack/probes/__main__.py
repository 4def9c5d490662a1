"""`python -m ranchstack.probes FD [MODULE...]` loads those modules, then answers the calls that arrive on FD."""

import asyncio
import os
import pickle
import socket
import sys
import traceback
from contextlib import suppress
from importlib import import_module

from ranchstack.program.collector import collect_seldom

from .calls import Call, Failure


def _reply_to(request: bytes) -> bytes:
    try:
        call: Call = pickle.loads(request)
        return pickle.dumps(asyncio.run(call.function(*call.args, **call.kwargs)))
    except Exception as error:
        return pickle.dumps(Failure(str(error) or type(error).__name__, traceback.format_exc()))


collect_seldom()
descriptor, *modules = sys.argv[1:]
os.set_inheritable(int(descriptor), False)
for module in modules:
    import_module(module)
with socket.socket(fileno=int(descriptor)) as command, command.makefile("rb") as requests, suppress(EOFError):
    while True:
        command.sendall(_reply_to(pickle.load(requests)))
