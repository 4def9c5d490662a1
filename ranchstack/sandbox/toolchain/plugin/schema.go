package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/tfplugin5"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// describe writes the provider's schema, limited to the given types if any: readable, and encoded for savedSchema.
func describe(ctx context.Context, binary string, types []string, out io.Writer) error {
	client, err := startTerraformProvider(binary)
	if err != nil {
		return err
	}
	schema, err := client.GetSchema(ctx, &tfplugin5.GetProviderSchema_Request{})
	if err != nil {
		return fmt.Errorf("asking %s for its schema: %w", binary, err)
	}
	unwanted := func(name string, _ *tfplugin5.Schema) bool { return len(types) > 0 && !slices.Contains(types, name) }
	maps.DeleteFunc(schema.ResourceSchemas, unwanted)
	maps.DeleteFunc(schema.DataSourceSchemas, unwanted)
	trimmed := &tfplugin5.GetProviderSchema_Response{
		Provider:          schema.Provider,
		ResourceSchemas:   schema.ResourceSchemas,
		DataSourceSchemas: schema.DataSourceSchemas,
	}
	dropDescriptions(trimmed.Provider.Block)
	for _, schemas := range []map[string]*tfplugin5.Schema{trimmed.ResourceSchemas, trimmed.DataSourceSchemas} {
		for _, one := range schemas {
			dropDescriptions(one.Block)
		}
	}
	encoded, err := proto.Marshal(trimmed)
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(map[string]any{"readable": trimmed, "encoded": encoded})
}

// dropDescriptions removes the documentation, which is most of a schema and would be parsed at every start.
func dropDescriptions(block *tfplugin5.Schema_Block) {
	block.Description = ""
	for _, attribute := range block.Attributes {
		attribute.Description = ""
	}
	for _, nested := range block.BlockTypes {
		dropDescriptions(nested.Block)
	}
}

// savedSchema answers requests for the schema from the table. The AWS provider would take seconds at every start.
type savedSchema struct {
	tfplugin5.ProviderClient
	encoded []byte
}

func (s savedSchema) GetSchema(
	context.Context, *tfplugin5.GetProviderSchema_Request, ...grpc.CallOption,
) (*tfplugin5.GetProviderSchema_Response, error) {
	schema := &tfplugin5.GetProviderSchema_Response{}
	return schema, proto.Unmarshal(s.encoded, schema)
}
