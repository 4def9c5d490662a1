"""The restore of an RKE2 management cluster from an etcd snapshot."""

import re
import shlex
from collections.abc import Sequence

from ranchstack.program.settings import RANCHER_DATA

from ..server_tokens import KeptToken
from .restoring import Restore
from .steps import RestoreStep

_CONFIG, _TOKEN_FILE = "/etc/rancher/rke2/config.yaml", "/etc/rancher/rke2/config.yaml.d/token.yaml"
_DATA = "/var/lib/rancher/rke2/server"


class ManagementRestore(Restore):
    def _steps(self) -> list[RestoreStep]:
        needed = self._needed_token()
        cluster = self._environment.settings.cluster
        assert cluster and cluster.kind == "rke2"
        numbered = (
            (re.search(r"::cluster\.server-(\d+)$", resource["urn"]), resource) for resource in self._state("cluster")
        )
        servers = {int(named[1]): resource["id"] for named, resource in numbered if named}
        if 0 not in servers:
            raise self._not_deployed()
        kept, own = self._kept(), self._outputs.get("keysParameter")
        in_use = next((token.hash for token in kept if own and own in token.place), None)
        if token := self._token(needed, in_use=in_use, kept=kept):
            self._notes.append(
                "If it is of an earlier cluster, the restore brings back that cluster's CAs, and this environment's "
                f"kubeconfig stops working. To move only Rancher into the present cluster, restore {RANCHER_DATA}."
            )
        return self._of_management(cluster.region, [servers[number] for number in sorted(servers)], token)

    def _of_management(self, region: str, servers: Sequence[str], other_token: KeptToken | None) -> list[RestoreStep]:
        """Always on server 0: the others have the address at which to join it in their configuration."""
        first, others = servers[0], servers[1:]
        sessions = [shlex.join(["aws", "ssm", "start-session", "--region", region, "--target", one]) for one in servers]
        stop = ["systemctl stop ranchstack-server.timer ranchstack-server.service rke2-server"]
        # A server notes its plan on its Node only once, and the restore may take that note back.
        start = [
            "rm -f /var/lib/ranchstack/reported",
            "systemctl start rke2-server",
            "systemctl start ranchstack-server.timer",
        ]
        steps = [
            RestoreStep(
                "Open a shell on each server, each in a terminal of its own, and run `sudo -i` in it.", sessions
            ),
            RestoreStep("On every server, stop RKE2. Rancher is down from here on; its clusters run on.", stop),
        ]
        if other_token:
            write = f"""read -rs token && printf '{{"token": "%s"}}\\n' "$token" > {_TOKEN_FILE}"""
            steps += [
                RestoreStep(
                    f"On your machine, print the snapshot's token, from {other_token.place}.", [other_token.command]
                ),
                RestoreStep("On every server, run this and paste the token.", [write]),
            ]
        flags = [f"--etcd-s3-{part}={self._shell.target(part)}" for part in ("endpoint", "region", "bucket", "folder")]
        reset = [f"jq 'del(.server)' {_CONFIG} > {_CONFIG}.new && mv {_CONFIG}.new {_CONFIG}"]
        if ca := self._shell.target("endpoint_ca"):
            reset.append(f"printf %s {shlex.quote(ca)} > /etc/rancher/rke2/s3-ca.crt")
            flags.append("--etcd-s3-endpoint-ca=/etc/rancher/rke2/s3-ca.crt")
        path = f"--cluster-reset-restore-path={self._snapshot.name}"
        reset.append(shlex.join(["/usr/local/bin/rke2", "server", "--cluster-reset", path, "--etcd-s3", *flags]))
        keys = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
        steps += [
            RestoreStep("On your machine, print the two parts of the bucket's key.", self._shell.bucket_key()),
            RestoreStep(
                f"On {first}, run this and paste them, one after the other.",
                [f"read -rs {keys[0]} && read -rs {keys[1]} && export {' '.join(keys)}"],
            ),
            RestoreStep(f"On {first}, restore. It ends by saying that the membership has been reset.", reset),
            RestoreStep(f"On {first}, start RKE2.", start),
        ]
        if others:
            # What they hold besides the database is under the token that they had.
            stale = [f"{_DATA}/{part}" for part in (("db", "tls", "cred") if other_token else ("db",))]
            text = f"On {', then '.join(others)}, drop the old data and join again."
            steps.append(RestoreStep(text, [shlex.join(["rm", "-rf", *stale]), *start]))
        return [*steps, self._shell.settle("rancher")]
