"""The workflow that deploys an environment: one job saves and shows a plan, and after the approval one applies it."""

from ranchstack.program.config.environment import Environment

from .jobs import DEPLOY_MINUTES, SETUP_MINUTES, SUMMARY, Document, job, workflow

_BRANCH = "main"
_PLAN = "ranchstack-plan.json"
# GitHub cancels a run after 35 days, of which it may wait 30 for an approval.
_RETENTION_DAYS = 35
# A rollout can outlast any job, and GitHub would kill it with the state locked. So it is stopped 15 minutes earlier,
# of which Pulumi may take 10 to finish its steps.
_STOP_MINUTES = DEPLOY_MINUTES - SETUP_MINUTES - 15
_TIMEOUTS_SECONDS = ["3600", "7200", "14400"]
# Tokens are renewed only by `up`, and a kubeconfig's has 15 days left when it is due.
_WEEKLY = "43 8 * * 2"

_INPUTS = {
    "allow": {"description": "Consent, as a refusal names it. Separate several with commas.", "type": "string"},
    "wave": {"description": "Stop after this wave of a rollout. By default every wave runs.", "type": "string"},
    "timeout": {
        "description": "The timeout of each layer, and of each turn of a rollout, in seconds",
        "type": "choice",
        "options": _TIMEOUTS_SECONDS,
    },
}
_GIVEN = {"ALLOW": "${{ inputs.allow }}", "WAVE": "${{ inputs.wave }}"}

_DESCRIBE = """\
if [[ ! $WAVE =~ ^([1-9][0-9]*)?$ ]]; then
  echo '::error::The input wave must be a whole number from 1, or empty for every wave.'
  exit 1
fi
commit=$(git rev-parse HEAD)
echo "commit=$commit" >>"$GITHUB_OUTPUT"
{
  echo "    commit: $commit"
  echo "    allow:  ${ALLOW:-nothing}"
  echo "    waves:  ${WAVE:+up to }${WAVE:-all}"
} >>"$GITHUB_STEP_SUMMARY"
"""

# A stack that was previewed, and not skipped, has new inputs or outputs to record even if it has no steps.
_FIND_WORK = f"""\
if [ ! -f "$RUNNER_TEMP/{_PLAN}" ]; then
  echo "::error::The preview failed or was refused. The run's summary says why."
  exit 1
fi
python - "$RUNNER_TEMP/preview.json" >>"$GITHUB_OUTPUT" <<'END'
import json, sys
layers = json.load(open(sys.argv[1]))["layers"]
print("work=" + json.dumps(any(layer["attempts"] or layer["result"] != "unchanged" for layer in layers)))
END
"""

# Its steps could be valid again after a revert, and would then undo that revert.
_REQUIRE_NEWEST = f"""\
newest=$(git ls-remote origin refs/heads/{_BRANCH})
if [[ $newest != "$(git rev-parse HEAD)"* ]]; then
  echo '::error::{_BRANCH} has changed since this plan was saved. Choose "Re-run all jobs" for a new plan.'
  exit 1
fi
"""


def deploy(environment: Environment) -> Document:
    on = {"push": {"branches": [_BRANCH]}, "schedule": [{"cron": _WEEKLY}], "workflow_dispatch": {"inputs": _INPUTS}}
    # It covers both jobs, so that no other run outdates a plan that waits for its approval.
    # Without a queue only one run waits, and a push would cancel a waiting manual run and its inputs.
    concurrency = {"group": f"ranchstack-{environment.name}", "cancel-in-progress": False, "queue": "max"}
    jobs = {"plan": _plan(environment), "apply": _apply(environment)}
    return workflow(f"Deploy {environment.name}", on, jobs, concurrency=concurrency)


def _plan(environment: Environment) -> Document:
    # exec, so that the signal of a cancelled job reaches ranchstack and not a shell.
    preview = (
        f'exec ranchstack preview {environment.name} --save-plan "$RUNNER_TEMP/{_PLAN}" --allow "$ALLOW" {SUMMARY} '
        '--json >"$RUNNER_TEMP/preview.json"'
    )
    artifact = {
        "name": "plan-${{ github.run_attempt }}",
        "path": f"${{{{ runner.temp }}}}/{_PLAN}",
        "if-no-files-found": "error",
        "retention-days": _RETENTION_DAYS,
    }
    steps: list[Document] = [
        {"name": "Describe the run", "id": "run", "run": _DESCRIBE, "env": _GIVEN},
        # If only some clusters' previews fail, it still saves a plan for the others.
        {"name": "Save the plan", "run": preview, "env": {"ALLOW": _GIVEN["ALLOW"]}, "continue-on-error": True},
        {"name": "Find out whether there is work", "id": "found", "run": _FIND_WORK},
        {"if": "steps.found.outputs.work == 'true'", "uses": "actions/upload-artifact@v7", "with": artifact},
    ]
    more: Document = {
        "if": f"github.ref == 'refs/heads/{_BRANCH}'",  # a manual run can be started from any branch
        "outputs": {
            "commit": "${{ steps.run.outputs.commit }}",
            "work": "${{ steps.found.outputs.work }}",
            "attempt": "${{ github.run_attempt }}",
        },
    }
    # The newest commit, because GitHub does not promise the queue's order, and a re-run keeps its old commit.
    return job(environment, steps, ref=f"refs/heads/{_BRANCH}", **more)


def _apply(environment: Environment) -> Document:
    up = (
        f"exec timeout --foreground --preserve-status {_STOP_MINUTES}m ranchstack up {environment.name} --yes "
        f'--plan "$RUNNER_TEMP/{_PLAN}" --allow "$ALLOW" ${{WAVE:+--wave "$WAVE"}} --timeout "$TIMEOUT" {SUMMARY}'
    )
    timeout = f"${{{{ inputs.timeout || {_TIMEOUTS_SECONDS[0]} }}}}"
    artifact = {"name": "plan-${{ needs.plan.outputs.attempt }}", "path": "${{ runner.temp }}"}
    steps: list[Document] = [
        {
            "name": "Resume only the newest commit's plan",
            "if": "needs.plan.outputs.attempt != github.run_attempt",
            "run": _REQUIRE_NEWEST,
        },
        {"uses": "actions/download-artifact@v8", "with": artifact},
        {"name": "Apply the plan", "run": up, "env": {**_GIVEN, "TIMEOUT": timeout}},
    ]
    more: Document = {"needs": "plan", "if": "needs.plan.outputs.work == 'true'"}
    return job(environment, steps, deploys=True, ref="${{ needs.plan.outputs.commit }}", **more)
