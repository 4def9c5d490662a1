"""Requests that commands make of the servers themselves.

They run in a process of their own, in the engine's environment, so they reach only what the engine would.
This is no part of `automation`, which each such process would otherwise have to load.
"""
