"""An engine whose probes return prepared answers."""

from ranchstack.probes.calls import Call


class FakeEngine:
    def __init__(self, answers):
        """`answers` maps each probe to its result, or to a function that takes the probe's arguments by name."""
        self._answers = answers

    def probe(self, function, /, *args, **kwargs):
        arguments = Call(function, args, kwargs).arguments  # this raises unless they fit the real signature
        answer = self._answers[function]
        return answer(**arguments) if callable(answer) else answer
