"""Changes values under `versions` in a settings file, and not one other byte."""

import json
import re
from collections.abc import Mapping

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from ranchstack.components.errors import Refused
from ranchstack.program.config.settings import NAMESPACE

_SCALAR = re.compile(r"""(["']?)[\w.+-]+\1""")


def with_versions(text: str, versions: Mapping[str, str]) -> str:
    """Dumping the document again would reflow lists, long secrets and line ends, so the values are cut in."""
    mark = "\ufeff" * text.startswith("\ufeff")
    text = text.removeprefix(mark)
    for name, version in versions.items():
        config = YAML().load(text).get("config") or {}
        section, lines = config.get(f"{NAMESPACE}:versions") or config.get("versions"), text.splitlines(keepends=True)
        if not isinstance(section, CommentedMap):  # it is in Pulumi.yaml, or is JSON text
            raise _by_hand(name, version)
        if name in section and name in (section.lc.data or {}):
            row, column = section.lc.value(name)
            if not (old := _SCALAR.match(lines[row], column)) or section.anchor.value:
                raise _by_hand(name, version)
            lines[row] = lines[row][:column] + json.dumps(version) + lines[row][old.end() :]
        elif section.fa.flow_style() or section.merge:
            raise _by_hand(name, version)
        else:
            row, column = section.lc.key(next(iter(section)))
            ending = "\r\n" if lines[row].endswith("\r\n") else "\n"
            lines.insert(row, f"{' ' * column}{name}: {json.dumps(version)}{ending}")
        text = "".join(lines)
    return mark + text


def _by_hand(name: str, version: str) -> Refused:
    return Refused.because(f"versions.{name}", f'is not on a plain line of its own. Set it to "{version}" by hand.')
