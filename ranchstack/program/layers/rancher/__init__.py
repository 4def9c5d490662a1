"""The Rancher layer: a Rancher that ranchstack installs, or an existing one."""
