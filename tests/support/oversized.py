"""Gives every parser input beyond its limits, with memory and CPU time capped, and prints each error."""

import json
import resource
import sys
from functools import partial
from pathlib import Path

import psutil

from ranchstack.automation import Project, Refused
from ranchstack.automation.plans import SavedPlan
from ranchstack.program.config.validation import checked_environment
from ranchstack.sandbox import documents
from ranchstack.sandbox.errors import SandboxError
from tests.support.settings import sample, write_project

MEMORY_BYTES, SECONDS_EACH = 512 * 2**20, 10
YAML = {
    "size": "#" * 2**20 + "\n",
    "values": "a: [" + "1," * 200_001 + "]",
    "aliases": "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)),
    "merges": "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 40)),
    "long-aliases": f"a: &a {'x' * 100_000}\nb: [{'*a,' * 100_000}]",
    "depth": "a: " + "[" * 500_000,
    "depth-by-aliases": "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 400)),
}
JSON = {"values": "[" + "[]," * 200_001 + "[]]", "depth": "[" * 100_000, "depth-65": "[" * 70 + "]" * 70}
PLANS = {"values": "[" + "[]," * 2_000_001 + "[]]", "depth": "[" * 1_000_000}
PEM = {"size": "A" * 2**20 + "A", "blocks": "-----BEGIN CERTIFICATE-----\n" * 30_000}
TLS = {"source": "supplied", "certificateFile": "given"}


def attempts(folder):
    project = Project(write_project(folder, dev=sample()))
    environment = project.load("dev")

    def settings(secrets=None, **changes):
        given = {"name": "dev", "project": "ranchstack", "folder": folder, "problems": []}
        checked_environment(config=sample(**changes), secrets=secrets or {}, **given)

    def in_file(name, read, text):
        write_project(folder, dev=sample())
        (folder / name).write_text(text)
        read()

    def in_secret(name, text):
        settings({name: text})

    load = partial(project.load, "dev")
    yaml_readers = {
        "settings": partial(in_file, "Pulumi.dev.yaml", load),
        "Pulumi.yaml": partial(in_file, "Pulumi.yaml", load),
        "sandbox": partial(in_file, "given", partial(documents.load, folder / "given")),
        **{name: partial(in_secret, name) for name in ("secretValues", "secretManifests", "kubeconfig")},
        "manifest": lambda text: settings(downstream={"apps": {"additionalManifest": text}}),
        "audit-policy": lambda text: settings(downstream={"apps": {"auditLog": {"policy": text}}}),
    }
    json_readers = {"settings": lambda text: in_file("Pulumi.dev.yaml", load, f"config: {{ranchstack:aws: '{text}'}}")}
    plan_readers = {"plan": partial(in_file, "given", partial(SavedPlan.load, folder / "given", environment))}
    pem_readers = {
        "certificate": partial(in_file, "given", partial(settings, rancher={"tls": TLS})),
        "gitSshKey": partial(in_secret, "gitSshKey"),
    }
    kinds = {"yaml": (yaml_readers, YAML), "json": (json_readers, JSON), "saved": (plan_readers, PLANS)}
    for kind, (readers, texts) in {**kinds, "pem": (pem_readers, PEM)}.items():
        for reader, read in readers.items():
            yield from ((f"{kind} {reader} {name}", partial(read, text)) for name, text in texts.items())
    yield "endless plan", partial(SavedPlan.load, Path("/dev/zero"), environment)
    yield "endless certificate", partial(settings, rancher={"tls": TLS | {"certificateFile": "/dev/zero"}})


def cap(limit, value):
    resource.setrlimit(limit, (int(value), resource.getrlimit(limit)[1]))


if __name__ == "__main__":
    cap(resource.RLIMIT_AS, psutil.Process().memory_info().vms + MEMORY_BYTES)
    for case, attempt in attempts(Path(sys.argv[1])):
        cap(resource.RLIMIT_CPU, sum(psutil.Process().cpu_times()[:2]) + SECONDS_EACH)
        print(case, file=sys.stderr)
        try:
            attempt()
            print(json.dumps([case, "it was taken"]))
        except (Refused, SandboxError) as refusal:
            print(json.dumps([case, str(refusal)[:1000]]))
