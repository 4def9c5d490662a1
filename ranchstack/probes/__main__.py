"""`python -m ranchstack.probes [MODULE...]` loads those modules, then answers each line of JSON with one of its own."""

import asyncio
import json
import os
import sys
from importlib import import_module

from ranchstack.program.collector import collect_seldom

collect_seldom()
# A kubeconfig's credential plugin inherits standard input, and must not wait on the requests' pipe.
requests = os.fdopen(os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
for module in sys.argv[1:]:
    import_module(f"{__package__}.{module}")
for request in requests:
    module, function, arguments = json.loads(request)
    try:
        probe = getattr(import_module(f"{__package__}.{module}"), function)
        reply = json.dumps({"result": asyncio.run(probe(**arguments))})
    except Exception as error:  # a traceback would be noise to the user, whatever the cause
        reply = json.dumps({"error": str(error) or type(error).__name__})
    print(reply, flush=True)
