"""How a live Kubernetes object differs from its manifest.

Only what the manifest declares is compared, so defaults and whatever controllers add are no difference.
"""

import base64
import copy
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from lightkube.utils.quantity import parse_quantity

Object = dict[str, Any]
# Each step is a map's key, a list's index, or the field and value that identify a list's item.
Path = tuple[str | int | tuple[str, Any], ...]

REPLICAS: Path = ("spec", "replicas")
# This is compared whole, because a tag or a commit that is added to a Flux source wins over its branch.
_SOURCE_REF: Path = ("spec", "ref")
_EMPTY: tuple[Any, ...] = (None, "", [], {})
# One volume can be mounted twice, so a mount goes by its path.
_ITEM_KEYS = ("mountPath", "name", "containerPort")
_QUANTITY_FIELDS = ("limits", "requests", "sizeLimit", "hard")
_SECONDS = {"ms": Decimal("0.001"), "s": Decimal(1), "m": Decimal(60), "h": Decimal(3600)}
_DURATION_PART = r"(\d+(?:\.\d+)?)(ms|s|m|h)"
_SUSPENDABLE = re.compile(r"\w+\.toolkit\.fluxcd\.io/\w+")
_BLANK_CA_BUNDLE = "Cg=="


def expected(declared: Object, live: Object) -> Object:
    """Return what `live` must contain: its manifest, less what others own, and plus what the manifest implies."""
    kind, wanted = declared["kind"], copy.deepcopy(declared)
    for field in ("apiVersion", "kind", "status"):
        wanted.pop(field, None)
    wanted["metadata"] = {field: wanted["metadata"].get(field) for field in ("labels", "annotations")}
    (wanted["metadata"]["labels"] or {}).pop("app.kubernetes.io/managed-by", None)  # Helm overwrites it
    if kind == "Secret":
        texts = wanted.pop("stringData", None) or {}
        encoded = {key: base64.b64encode(str(text or "").encode()).decode() for key, text in texts.items()}
        wrapped = {key: "".join(str(text or "").split()) for key, text in (wanted.get("data") or {}).items()}
        wanted["data"] = wrapped | encoded
    if wanted.get("aggregationRule"):
        wanted.pop("rules", None)
    if any(entry.get("manager") == "admissionsenforcer" for entry in live["metadata"].get("managedFields", [])):
        for webhook in wanted.get("webhooks") or []:  # AKS keeps every webhook away from its own namespaces
            webhook.pop("namespaceSelector", None)
    # Charts leave these out, and each of them stops the object's work.
    spec = wanted.get("spec") or {}
    if kind in ("Deployment", "StatefulSet") and spec.get("replicas") is None and value_at(live, REPLICAS) == 0:
        spec["replicas"] = 1
    if kind == "Deployment":
        spec["paused"] = spec.get("paused") or False
    if _SUSPENDABLE.fullmatch(declared["apiVersion"]):
        spec["suspend"] = spec.get("suspend") or False
    return wanted


def differing(wanted: Any, live: Any, path: Path = ()) -> Iterator[Path]:
    """Yield the places where `live` lacks what `wanted` declares. An empty value declares nothing."""
    if wanted in _EMPTY or (path[-1:] == ("caBundle",) and wanted == _BLANK_CA_BUNDLE):
        return
    if path == _SOURCE_REF and isinstance(wanted, dict) and isinstance(live, dict):
        if any((wanted.get(key) or None) != (live.get(key) or None) for key in wanted | live):
            yield path
    elif isinstance(wanted, dict) and isinstance(live, dict | None):
        for key, value in wanted.items():
            yield from differing(value, (live or {}).get(key), (*path, key))
    elif isinstance(wanted, list) and isinstance(live, list):
        yield from _in_list(wanted, live, path)
    elif not _same(wanted, live, path):
        yield path


def value_at(subject: Any, path: Path) -> Any:
    """Return what `subject` has at `path`, or None."""
    for step in path:
        if isinstance(step, str):
            subject = subject.get(step) if isinstance(subject, dict) else None
        else:
            index = _index(subject, step)
            subject = None if index is None else subject[index]
    return subject


def restored(live: Object, wanted: Object, paths: Sequence[Path]) -> Object:
    """Return a copy of `live` with the wanted values at `paths`, and all else as it is."""
    result = copy.deepcopy(live)
    for *steps, last in paths:
        parent: Any = result
        for step in steps:
            if isinstance(step, str) and parent.get(step) is None:
                parent[step] = {}
            parent = value_at(parent, (step,))
        value = copy.deepcopy(value_at(wanted, (*steps, last)))
        if isinstance(last, str):
            parent[last] = value
        elif (index := _index(parent, last)) is not None:
            parent[index] = value
        else:  # order counts among init containers and variables
            parent.insert(_index(value_at(wanted, tuple(steps)), last), value)
    return result


def widened(live: Object, paths: Sequence[Path]) -> list[Path]:
    """Return `paths` with each missing field widened to its map, or to the list item that it is in.

    Another field may have taken its place, as `valueFrom` does for `value`, and the server allows only one of them.
    """

    def widen(path: Path) -> Path:
        if not isinstance(path[-1], str) or value_at(live, path) is not None:
            return path
        wide = path
        while value_at(live, wide) is None:
            wide = wide[:-1]
        return wide if len(wide) > 1 and wide[0] != "metadata" and not _contains_items(value_at(live, wide)) else path

    wider = list(map(widen, paths))
    outermost = (path for path in wider if not any(path[: len(other)] == other != path for other in wider))
    return list(dict.fromkeys(outermost))


def _contains_items(value: Any) -> bool:
    """Return whether `value` has a list of maps in it, to which others may have added, as to a pod's containers."""
    if isinstance(value, dict):
        return any(map(_contains_items, value.values()))
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _in_list(wanted: list[Any], live: list[Any], path: Path) -> Iterator[Path]:
    """Items with names are matched by name, so an injected sidecar is no difference. A binding's extra subject is."""
    if path != ("subjects",) and (key := next((key for key in _ITEM_KEYS if _identifies(key, wanted)), None)):
        for item in wanted:
            step = (key, item[key])
            found = value_at(live, (step,))
            yield from [(*path, step)] if found is None else differing(item, found, (*path, step))
    elif len(wanted) != len(live):
        yield path
    elif all(isinstance(item, dict) for item in [*wanted, *live]):
        for index, (item, found) in enumerate(zip(wanted, live, strict=True)):
            yield from differing(item, found, (*path, index))
    elif not all(_same(item, found, path) for item, found in zip(wanted, live, strict=True)):
        yield path


def _identifies(key: str, items: list[Any]) -> bool:
    values = [item.get(key) if isinstance(item, dict) else None for item in items]
    return all(value and isinstance(value, str | int) for value in values) and len(set(values)) == len(values)


def _index(items: Any, step: int | tuple[str, Any]) -> int | None:
    if not isinstance(items, list):
        return None
    if isinstance(step, int):
        return step if step < len(items) else None
    key, value = step
    return next((index for index, item in enumerate(items) if isinstance(item, dict) and item.get(key) == value), None)


def _same(wanted: Any, live: Any, path: Path) -> bool:
    if wanted == live or (not wanted and not live):  # the server leaves out false and 0
        return True
    if any(step in _QUANTITY_FIELDS for step in path[-2:]):
        with suppress(ValueError, ArithmeticError):
            return parse_quantity(str(wanted)) == parse_quantity(str(live))
    # Flux writes `5m` back as `5m0s`.
    return (seconds := _seconds(wanted)) is not None and seconds == _seconds(live)


def _seconds(duration: Any) -> Decimal | None:
    if not isinstance(duration, str) or not re.fullmatch(f"(?:{_DURATION_PART})+", duration):
        return None
    return sum((Decimal(count) * _SECONDS[unit] for count, unit in re.findall(_DURATION_PART, duration)), Decimal())
