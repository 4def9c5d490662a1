"""The record of the parts that a run did not finish, and the error with which such a run ends."""

from collections.abc import Collection, Mapping

import pulumi

from ranchstack.components.errors import WAITING, Waiting

from .building import NotItsTurn
from .outputs import UNFINISHED, Pause, Unfinished
from .references import UpstreamPending
from .scope import ENDED_EARLY, LeftOut
from .stacks import Part
from .wiring import Wiring


def results(wiring: Wiring) -> dict[Part, str]:
    """Return how each part that stopped ended. One that has the stop of a part that it reads was only not reached."""
    causes = {stop: part for part, stop in reversed(wiring.stops.items())}

    def result(part: Part, stop: BaseException) -> str:
        if isinstance(stop, LeftOut | NotItsTurn) or causes[stop] != part:
            return "pending"
        return "waiting" if isinstance(stop, Waiting) else "failed"

    return {part: result(part, stop) for part, stop in wiring.stops.items()}


def unfinished_parts(wiring: Wiring, in_turn: Collection[Part]) -> dict[str, Unfinished]:
    """Return the output `unfinishedParts`. A part that this run did not reach keeps its entry."""
    before, found = UNFINISHED.entries(wiring.previous.values), dict[str, Unfinished]()
    for part, result in (dict.fromkeys(wiring.scope.left_out, "pending") | results(wiring)).items():
        name, stop = str(part), wiring.stops.get(part)
        if result != "pending":
            found[name] = Unfinished(result=result, inTurn=part in in_turn)
            if isinstance(stop, Waiting) and not isinstance(stop, UpstreamPending):
                found[name]["pause"] = Pause(reason=stop.reason, instruction=stop.instruction)
        elif part not in wiring.scope.up_to_date:
            found[name] = before.get(name) or Unfinished(result=result, inTurn=False)
    return found


def pauses(unfinished: Mapping[str, Unfinished]) -> list[Pause]:
    """Return what people must do, each thing once."""
    return list({one["pause"]["instruction"]: one["pause"] for one in unfinished.values() if "pause" in one}.values())


def reason_to_stop(stops: Collection[BaseException]) -> BaseException:
    """Return the error that ends the run. Raising is the only way to stop that deletes nothing."""
    waits = dict.fromkeys(stop.instruction for stop in stops if isinstance(stop, Waiting))
    failures = [stop for stop in dict.fromkeys(stops) if not isinstance(stop, Waiting)]
    if unexpected := [failure for failure in failures if not isinstance(failure, pulumi.RunError)]:
        return unexpected[0]
    lines = [*map(str, failures), *(f"{WAITING} {text}" for text in waits if text != ENDED_EARLY)]
    return pulumi.RunError("\n".join(lines) or ENDED_EARLY)
