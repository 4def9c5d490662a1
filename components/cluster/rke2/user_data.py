"""Builds a server's cloud-init data. Anyone who may describe the instance can read it, so it has no secret."""

import json
from pathlib import Path

_SCRIPT = "/usr/local/sbin/ranchstack-server"
_ENVIRONMENT = "/etc/ranchstack-server.env"
_SERVICE = f"""\
[Unit]
Description=Bring RKE2 in line with the cluster's plan
Wants=network-online.target
After=network-online.target

[Service]
Type=oneshot
EnvironmentFile={_ENVIRONMENT}
ExecStart={_SCRIPT}
TimeoutStartSec=30min
"""
_TIMER = """\
[Timer]
OnActiveSec=0
OnUnitInactiveSec=20s
AccuracySec=1s

[Install]
WantedBy=timers.target
"""


def user_data(*, number: int, region: str, keys_parameter: str, plan_parameter: str, instance_arn_prefix: str) -> str:
    variables = {
        "AWS_DEFAULT_REGION": region,
        "SERVER_NUMBER": number,
        "KEYS_PARAMETER": keys_parameter,
        "PLAN_PARAMETER": plan_parameter,
        "INSTANCE_ARN_PREFIX": instance_arn_prefix,
    }
    files = {
        _SCRIPT: Path(__file__).with_name("server.sh").read_text(),
        _ENVIRONMENT: "".join(f"{name}={value}\n" for name, value in variables.items()),
        "/etc/systemd/system/ranchstack-server.service": _SERVICE,
        "/etc/systemd/system/ranchstack-server.timer": _TIMER,
    }
    config = {
        "write_files": [
            {"path": path, "permissions": "0755" if path == _SCRIPT else "0644", "content": content}
            for path, content in files.items()
        ],
        "runcmd": [
            ["systemctl", "disable", "--now", "sshd"],
            ["systemctl", "daemon-reload"],
            ["systemctl", "enable", "--now", "--no-block", "ranchstack-server.timer"],
        ],
    }
    return f"#cloud-config\n{json.dumps(config, indent=1)}\n"
