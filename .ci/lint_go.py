"""Runs gofmt and go vet on the sandbox's plugin, with the Go, the flags and the caches that build it."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ranchstack.sandbox.toolchain import ToolchainError, build
from ranchstack.sandbox.toolchain.compiler import find_go, run_go


def main() -> str | None:
    go = find_go(print)
    with tempfile.TemporaryDirectory(prefix="ranchstack-vet-") as scratch:
        work = Path(shutil.copytree(build.SOURCE, Path(scratch, "plugin")))

        def run(*arguments: str) -> list[str]:
            return run_go(go, arguments, work, lambda _: print(f"Still running go {arguments[0]}", flush=True))

        gofmt = Path(run("env", "GOROOT")[0], "bin", "gofmt")
        formatted = subprocess.run([gofmt, "-d", build.SOURCE], stdout=subprocess.PIPE, text=True)
        if formatted.returncode or formatted.stdout:
            return f"{formatted.stdout}Run: {gofmt} -w {build.SOURCE}"
        try:
            run("mod", "vendor")
            (work / build._KINDS_PATH).write_text(build._KINDS)
            run("vet", *build._FLAGS, ".")
        except ToolchainError as error:
            return str(error)
    print("gofmt and go vet found nothing.")
    return None


if __name__ == "__main__":
    sys.exit(main())
