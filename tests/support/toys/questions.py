"""Prints what the program and the commands make of the environment `dev`. It runs on the source with the toys."""

import json
from pathlib import Path

from ranchstack.automation import Project, check
from ranchstack.automation.workflows.runners import unreachable
from ranchstack.program.fingerprint import fingerprints
from ranchstack.program.outputs import secret_outputs
from ranchstack.program.stacks import StackId, stacks_of, upstream_of
from ranchstack.program.token_store import token_store
from ranchstack.program.versions.guards import steps
from ranchstack.program.versions.proven import used_versions
from ranchstack.program.versions.sets import recorded

project = Project(Path.cwd())
report = check(project, "dev")
answers = {"problems": [problem.setting for problem in report.problems]}
if report.ok:
    environment = project.load("dev")
    settings, toy = environment.settings, StackId("dev", "toy")
    stacks = stacks_of("dev", settings)
    answers |= {
        "resources": {resource.name: resource.layer for resource in report.resources},
        "upstream": {str(stack): list(map(str, upstream_of(stack, settings))) for stack in stacks},
        "secret": sorted(secret_outputs()),
        "fingerprints": {str(stack): found for stack, found in fingerprints(environment, stacks, {}).items()},
        "promoted": used_versions(settings, toy),
        "downgrades": [one.setting for one in steps(settings, toy, recorded({"toyVersion": "1.1.0"}), ())],
        "storeRegion": getattr(token_store(settings), "region", None),
        "unreachable": getattr(unreachable(environment), "setting", None),
    }
print(json.dumps(answers))
