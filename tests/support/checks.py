"""Runs `check` in this process, on settings given as data."""

from ranchstack.automation import Project, check

from .settings import write_project


def checked(folder, config):
    return check(Project(write_project(folder, dev=config)), "dev")


def problems(folder, config):
    """Return the problems' messages, by setting."""
    return {problem.setting: problem.message for problem in checked(folder, config).problems}


def resources(folder, config):
    """Return the resources as `check --json --show-secrets` prints them, by name."""
    report = checked(folder, config)
    assert report.problems == []
    return {resource["name"]: resource for resource in report.to_json(show_secrets=True)["resources"]}
