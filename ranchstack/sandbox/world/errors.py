"""This is the only error that the world raises."""


class WorldError(Exception):
    """The sandbox's servers could not do what was asked. The message is meant for the user."""
