#!/bin/sh
# The Python that the engine is given. interpreter.py says why it lists no packages.
[ "$1 $2 $3" = "-m pip list" ] && exec echo "[]"
exec "$RANCHSTACK_PYTHON" "$@"
