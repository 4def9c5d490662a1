package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	tfplugin "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/opentofu/plugin"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/tfplugin5"
)

const protocolVersion = 5

// These variables are set for the provider, unless our own environment sets them.
var providerEnvironment = []string{
	// Starting up is mostly allocation, so collect garbage less often.
	"GOGC=400",
	// Providers otherwise format every trace line, only for it to be thrown away here.
	"TF_LOG_SDK=off",
	"TF_LOG_SDK_PROTO=off",
	"TF_LOG_SDK_FRAMEWORK=off",
	"TF_LOG_SDK_HELPER_SCHEMA=off",
	"TF_LOG_SDK_MUX=off",
}

// startTerraformProvider starts a provider that exits when this process does.
func startTerraformProvider(binary string) (tfplugin5.ProviderClient, error) {
	group, err := newWatchedGroup()
	if err != nil {
		return nil, err
	}
	command := exec.Command(binary)
	command.Env = providerEnvironment
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	client := goplugin.NewClient(&goplugin.ClientConfig{
		Cmd:              command,
		HandshakeConfig:  tfplugin.Handshake,
		VersionedPlugins: map[int]goplugin.PluginSet{protocolVersion: tfplugin.VersionedPlugins[protocolVersion]},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		Logger:           hclog.NewNullLogger(),
		Stderr:           &crashLog{out: os.Stderr},
	})
	connection, err := client.Client()
	if err == nil {
		err = connection.Ping()
	}
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", binary, err)
	}
	// Once connected, nobody else may connect, and a provider that is killed could not remove its socket itself.
	if err := os.Remove(client.ReattachConfig().Addr.String()); err != nil {
		return nil, err
	}
	return tfplugin5.NewProviderClient(connection.(*goplugin.GRPCClient).Conn), nil
}

// newWatchedGroup returns the id of a process group that is killed when this process exits, for whatever reason.
//
// The engine may use SIGKILL, so no handler here would run. The group's leader waits on a pipe that only this
// process can write to, which works on macOS too, unlike a parent-death signal.
func newWatchedGroup() (int, error) {
	leader := exec.Command("/bin/sh", "-c", "read -r _; kill -s KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return 0, err
	}
	if err := leader.Start(); err != nil {
		return 0, fmt.Errorf("starting the provider's watchdog: %w", err)
	}
	// Waiting also keeps our end of the pipe from being collected, and so closed.
	go leader.Wait()
	return leader.Process.Pid, nil
}
