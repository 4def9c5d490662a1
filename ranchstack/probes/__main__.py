"""`python -m ranchstack.probes MODULE FUNCTION`, with arguments and the result as JSON."""

import asyncio
import json
import sys
from importlib import import_module

from ranchstack.program.collector import collect_seldom

collect_seldom()
module, function = sys.argv[1:]
try:
    probe = getattr(import_module(f"{__package__}.{module}"), function)
    json.dump(asyncio.run(probe(**json.load(sys.stdin))), sys.stdout)
except Exception as error:  # a traceback would be noise to the user, whatever the cause
    sys.exit(str(error) or type(error).__name__)
