#!/bin/bash
# Fakes every command with which server.sh or a restore could leave the machine. It is linked under each of their names.
set -eu
tool=${0##*/}
echo "$tool $*" >>"$RANCHSTACK_ROOT/calls"
refuse() { echo "$1" >&2 && exit 1; }
unless_locked_out() { ! grep -qs "instance/$NODE\$" "$CLOUD/seals" || refuse AccessDeniedException; }

systemd() {
  local installed=$RANCHSTACK_ROOT/usr/local
  [[ $2 != rke2-server || -e $installed/lib/systemd/system/rke2-server.service ]] || refuse "Unit $2 not found."
  case "$1 $2" in
  "stop ranchstack-server.timer") touch "$RANCHSTACK_ROOT/timer-stopped" ;;
  "start ranchstack-server.timer") rm -f "$RANCHSTACK_ROOT/timer-stopped" ;;
  "start ranchstack-server.service")
    mapfile -t variables <"$RANCHSTACK_ROOT/etc/ranchstack-server.env"
    export "${variables[@]}"
    "$installed/sbin/ranchstack-server"
    ;;
  "stop rke2-server") rm -f "$CLOUD/serving/$NODE" ;; # its containers go on
  "start rke2-server" | "restart rke2-server") rm -f "$CLOUD/serving/$NODE" && "$installed/bin/rke2" server ;;
  "is-active rke2-server") [[ -e $CLOUD/serving/$NODE ]] ;;
  "stop ranchstack-server.service" | "enable rke2-server") ;;
  *) refuse "not simulated: systemctl $*" ;;
  esac
}

[[ $tool != kubectl || ! -e $RANCHSTACK_ROOT/kubeconfig-expired ]] || refuse Unauthorized

case "$tool $*" in
"aws ssm get-parameter --name /keys "*) unless_locked_out && cat "$CLOUD/keys" ;;
"aws ssm get-parameter --name /plan "*) cat "$CLOUD/plan" && echo ;;
"aws ssm put-parameter --region us-east-1 --name /plan --overwrite --value "*) printf %s "${*: -1}" >"$CLOUD/plan" ;;
"aws ssm list-tags-for-resource "*) cut -d, -f1 "$CLOUD/seals" | cut -d= -f2 ;;
"aws ssm add-tags-to-resource "*)
  unless_locked_out
  [[ ! -e $CLOUD/tagging-fails ]] || refuse ThrottlingException
  echo "${*: -1}" >>"$CLOUD/seals"
  [[ ! -e $CLOUD/answer-is-lost ]] || refuse "Connection was closed"
  ;;
"curl "*/ping) compgen -G "$CLOUD/serving/*" ;;
"curl "*--output*) cp "$CLOUD/${*: -1}" "${*: -2:1}" ;;
"curl "*sha256sum-*) cat "$CLOUD/${*: -1}" ;;
"systemctl daemon-reload") ;;
"systemctl "*)
  for unit in "${@:2}"; do [[ $unit == --* ]] || systemd "$1" "$unit"; done
  ;;
"rke2-killall.sh ") rm -f "$CLOUD"/{serving,containers}/"$NODE" ;;
"kubectl "*"get nodes "*) jq --slurp '{items: .}' "$CLOUD"/nodes/* ;;
"kubectl "*"get node "*) cat "$CLOUD/nodes/$NODE" ;;
"kubectl "*annotate*)
  pair=${*: -1}
  jq --arg key "${pair%=*}" --arg value "${pair#*=}" '.metadata.annotations[$key] = $value' "$CLOUD/nodes/$NODE" >"$CLOUD/node"
  mv "$CLOUD/node" "$CLOUD/nodes/$NODE"
  ;;
"uname -m") echo x86_64 ;;
"dnf "* | "sync "*) ;;
*) refuse "not simulated: $tool $*" ;;
esac
