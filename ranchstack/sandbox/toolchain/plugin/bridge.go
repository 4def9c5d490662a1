package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-mux/tf5to6server"
	"github.com/pulumi/pulumi-terraform-bridge/v3/dynamic/internal/shim/protov5"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/proto"
	pfbridge "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge/info"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim"
	rprovider "github.com/pulumi/pulumi/pkg/v3/resource/provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

const longestAutomaticName = 63

// startBridge starts the table's Terraform provider, and returns it as a Pulumi provider.
func startBridge(ctx context.Context, host *rprovider.HostClient, t table) (pulumirpc.ResourceProviderServer, error) {
	client, err := startTerraformProvider(t.Binary)
	if err != nil {
		return nil, err
	}
	server, err := tf5to6server.UpgradeServer(ctx, func() tfprotov5.ProviderServer {
		return protov5.New(savedSchema{client, t.Schema})
	})
	if err != nil {
		return nil, err
	}
	terraform := proto.New(ctx, server)
	provider := info.Provider{
		P:            terraform,
		Name:         t.Package,
		Version:      t.Version,
		MetadataInfo: &info.Metadata{Data: tfbridge.ProviderMetadata(nil)},
		Config:       fieldInfos(t.Config),
		Resources:    map[string]*info.Resource{},
		DataSources:  map[string]*info.DataSource{},
	}
	for name, resource := range t.Resources {
		provider.Resources[name] = resourceInfo(resource, terraform.ResourcesMap().Get(name).Schema())
	}
	singleResults := map[string][]resource.PropertyKey{}
	for name, function := range t.Functions {
		fields := fieldInfos(function.Fields)
		singleResults[function.Token] = takeSingleOutputs(fields, terraform.DataSourcesMap().Get(name).Schema())
		provider.DataSources[name] = &info.DataSource{Tok: tokens.ModuleMember(function.Token), Fields: fields}
	}
	bridge, err := pfbridge.NewProviderServer(ctx, host, provider, pfbridge.ProviderMetadata{PackageSchema: []byte("{}")})
	return unwrappedResults{bridge, singleResults}, err
}

func resourceInfo(m member, schema shim.SchemaMap) *info.Resource {
	resource := &info.Resource{Tok: tokens.Type(m.Token), Fields: fieldInfos(m.Fields)}
	unwrapSingleOutputs(resource, schema)
	dropUnsetTimeouts(resource)
	if name, ok := schema.GetOk("name"); ok && (name.Required() || name.Optional()) {
		// The official plugins do this when a program sets the name, since the old and the new one would clash.
		resource.DeleteBeforeReplace = true
		// Where the name is optional the provider generates its own, which is always valid.
		if name.Required() {
			resource.Fields["name"] = info.AutoName("name", longestAutomaticName, "-")
		}
	}
	return resource
}

func fieldInfos(fields map[string]field) map[string]*info.Schema {
	infos := make(map[string]*info.Schema, len(fields))
	for key, f := range fields {
		schema := &info.Schema{Name: f.Name, MaxItemsOne: f.Single}
		if f.Default != nil {
			schema.Default = &info.Default{Value: f.Default}
		}
		if f.Single != nil {
			schema.Elem = &info.Schema{Fields: fieldInfos(f.Fields)}
		} else if f.Fields != nil {
			schema.Fields = fieldInfos(f.Fields)
		}
		infos[key] = schema
	}
	return infos
}
