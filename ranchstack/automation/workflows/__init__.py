"""GitHub Actions workflows for a project's environments. docs/ci.md says what they expect of the repository."""
