"""The requests that commands make of the servers themselves: `engine.probe(probes.tokens.refused, ...)`.

They run in a process of their own, in the engine's environment, so they reach only what the engine would.
This is no part of `automation`, which each such process would otherwise have to load.
"""

import lazy_loader

# Each module is imported on first use, from the list in __init__.pyi: most load a client that `up` seldom needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
