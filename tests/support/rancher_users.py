"""Creates and lists users in a lab's Rancher, to show what a restore has brought back."""

import ssl

import httpx


def create_user(lab, username):
    outputs = lab.outputs()
    httpx.post(
        f"{outputs['rancherUrl']}/v3/users",
        json={"username": username, "password": "long enough to pass"},
        headers={"Authorization": f"Bearer {outputs['rancherToken']}"},
        verify=ssl.create_default_context(cadata=outputs["rancherCaCertificate"]),
        proxy=lab.world.environ(lab.environment)["HTTPS_PROXY"],
    ).raise_for_status()


def usernames(lab):
    return {user["username"] for user in lab.rancher("user")}
