"""Changes values under `versions` in a settings file, and leaves every other byte as it is."""

import json
import re
from collections.abc import Mapping

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from ranchstack.components.errors import Refused
from ranchstack.program.config.settings import NAMESPACE

_BOM = "\ufeff"
_SCALAR = re.compile(r"""(["']?)[\w.+-]+\1""")


def with_versions(text: str, versions: Mapping[str, str]) -> str:
    """Return the settings file `text` with the new versions.

    The text is edited in place, because dumping the document would reformat lists, long secrets and line endings.
    """
    bom = _BOM if text.startswith(_BOM) else ""
    text = text.removeprefix(bom)
    for name, version in versions.items():
        config = YAML().load(text).get("config") or {}
        section, lines = config.get(f"{NAMESPACE}:versions") or config.get("versions"), text.splitlines(keepends=True)
        if not isinstance(section, CommentedMap):  # it is in Pulumi.yaml, or is JSON text
            raise _not_editable(name, version)
        if name in section and name in (section.lc.data or {}):
            row, column = section.lc.value(name)
            if not (old := _SCALAR.match(lines[row], column)) or section.anchor.value:
                raise _not_editable(name, version)
            lines[row] = lines[row][:column] + json.dumps(version) + lines[row][old.end() :]
        elif section.fa.flow_style() or section.merge:
            raise _not_editable(name, version)
        else:
            row, column = section.lc.key(next(iter(section)))
            ending = "\r\n" if lines[row].endswith("\r\n") else "\n"
            lines.insert(row, f"{' ' * column}{name}: {json.dumps(version)}{ending}")
        text = "".join(lines)
    return bom + text


def _not_editable(name: str, version: str) -> Refused:
    cause = "is not a plain value on its own line, so `promote` cannot edit it"
    return Refused.because(f"versions.{name}", f'{cause}. Set it to "{version}" by hand.')
