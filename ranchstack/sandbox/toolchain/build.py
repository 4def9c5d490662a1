"""Builds the Go program in plugin/, which stands in for every official provider plugin."""

import shutil
from collections.abc import Callable
from pathlib import Path

from .cache import create_once, entry_name
from .compiler import find_go, go_cache, run_go
from .progress import Progress

SOURCE = Path(__file__).with_name("plugin")

# Optimisation and debug information would add minutes to the build, for a program that mostly waits.
_FLAGS = ("-trimpath", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w")

# This one file imports the Go SDK of every Kubernetes kind, which is two thirds of the build. Only the yaml/v2,
# kustomize/v2 and helm/v4 components call it.
_KINDS_PATH = "vendor/github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/yaml/v2/kinds.go"
_KINDS = """package v2

import (
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func RegisterResource(
	*pulumi.Context, string, string, string, pulumi.Input, ...pulumi.ResourceOption,
) (pulumi.CustomResource, error) {
	return nil, errors.New("The sandbox cannot rehearse the components of kubernetes:yaml/v2, " +
		"kubernetes:kustomize/v2 and kubernetes:helm.sh/v4. Use typed resources, apiextensions.CustomResource " +
		"or helm.v3.Release, or skip the component when RANCHSTACK_IN_SANDBOX is set.")
}
"""


def build_plugin(report: Callable[[str], None]) -> Path:
    """Return the plugin's binary, building it first if its source has not been built before.

    Go's caches take over 3 GB, so they are deleted after the build, unless the folder `go_cache()` exists.
    """
    sources = {path.name: path.read_text() for path in sorted([*SOURCE.glob("*.go"), *SOURCE.glob("go.*")])}

    def fill(folder: Path) -> None:
        # Beside the entry and not in it, so that an interrupted build resumes.
        temporary = folder.with_name(f"{folder.name}.go")
        cache = go_cache() if go_cache().exists() else temporary
        go = find_go(report, cache)
        report(
            "Building the provider plugin. This happens once and takes 5 to 10 minutes on 2 cores; "
            "if you interrupt it, the next run continues."
        )
        progress = Progress(report)
        work = folder / "source"
        work.mkdir()
        for name, text in sources.items():
            (work / name).write_text(text)
        run_go(go, ["mod", "vendor"], work, lambda _: progress("Still downloading Go modules"), cache)
        (work / _KINDS_PATH).write_text(_KINDS)
        _compile(go, work, cache, folder / "plugin", progress)
        shutil.rmtree(work)
        shutil.rmtree(temporary, ignore_errors=True)
        progress("Built the provider plugin")

    return create_once(entry_name("plugin", *sources.values(), _KINDS, *_FLAGS), fill, report) / "plugin"


def _compile(go: Path, work: Path, cache: Path, binary: Path, progress: Progress) -> None:
    listing = ["list", *_FLAGS, "-deps", "-f", "{{if .Stale}}{{.ImportPath}}{{end}}"]
    total = len(run_go(go, listing, work, lambda _: progress("Still working out what to compile"), cache))

    def on_tick(started: list[str]) -> None:
        progress(f"Compiling package {len(started)} of {total}" if len(started) < total else "Linking")

    run_go(go, ["build", *_FLAGS, "-v", "-o", str(binary)], work, on_tick, cache)
