package main

import (
	"context"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/reservedkeys"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge/info"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// unwrapSingleOutputs converts, in place of the bridge, the read-only lists that are a single element in the SDK.
//
// The bridge would send such a property as an empty list among the inputs, which the provider refuses.
func unwrapSingleOutputs(r *info.Resource, schema shim.SchemaMap) {
	keys := takeSingleOutputs(r.Fields, schema)
	if keys == nil {
		return
	}
	r.TransformOutputs = changing(keys, onlyElement)
	r.TransformFromState = changing(keys, listOf)
}

// takeSingleOutputs has the bridge treat those properties as plain lists, and returns their names.
func takeSingleOutputs(fields map[string]*info.Schema, schema shim.SchemaMap) (keys []resource.PropertyKey) {
	for name, f := range fields {
		if property := schema.Get(name); f.MaxItemsOne != nil && *f.MaxItemsOne && property.Computed() && !property.Optional() {
			f.MaxItemsOne = nil
			keys = append(keys, resource.PropertyKey(f.Name))
		}
	}
	return keys
}

// unwrappedResults does for functions what unwrapSingleOutputs does for resources. The bridge has no hook for them.
type unwrappedResults struct {
	pulumirpc.ResourceProviderServer
	keys map[string][]resource.PropertyKey // by token
}

func (u unwrappedResults) Invoke(ctx context.Context, req *pulumirpc.InvokeRequest) (*pulumirpc.InvokeResponse, error) {
	response, err := u.ResourceProviderServer.Invoke(ctx, req)
	results := response.GetReturn().GetFields()
	for _, key := range u.keys[req.Tok] {
		if list := results[string(key)].GetListValue(); len(list.GetValues()) > 0 {
			results[string(key)] = list.Values[0]
		} else if list != nil {
			delete(results, string(key))
		}
	}
	return response, err
}

// dropUnsetTimeouts removes the block of nulls that a provider's import leaves, which the bridge cannot store.
//
// The official plugins have no such output.
func dropUnsetTimeouts(r *info.Resource) {
	next := r.TransformOutputs
	r.TransformOutputs = func(ctx context.Context, outputs resource.PropertyMap) (resource.PropertyMap, error) {
		if timeouts := outputs["timeouts"]; timeouts.IsObject() && allNull(timeouts.ObjectValue()) {
			outputs = outputs.Copy()
			delete(outputs, "timeouts")
		}
		if next == nil {
			return outputs, nil
		}
		return next(ctx, outputs)
	}
}

func allNull(properties resource.PropertyMap) bool {
	for _, value := range properties {
		if !value.IsNull() {
			return false
		}
	}
	return true
}

func changing(keys []resource.PropertyKey, change func(resource.PropertyValue) resource.PropertyValue) info.PropertyTransform {
	return func(_ context.Context, properties resource.PropertyMap) (resource.PropertyMap, error) {
		changed := properties.Copy()
		// The bridge's delta for recovering Terraform's raw state would no longer apply, and it is optional.
		delete(changed, reservedkeys.RawStateDelta)
		for _, key := range keys {
			if value, ok := changed[key]; ok && value.IsSecret() {
				changed[key] = resource.MakeSecret(change(value.SecretValue().Element))
			} else if ok {
				changed[key] = change(value)
			}
		}
		return changed, nil
	}
}

func listOf(element resource.PropertyValue) resource.PropertyValue {
	if element.IsObject() {
		return resource.NewArrayProperty([]resource.PropertyValue{element})
	}
	return element
}

func onlyElement(list resource.PropertyValue) resource.PropertyValue {
	switch {
	case !list.IsArray():
		return list // unknown, in a preview
	case len(list.ArrayValue()) == 0:
		return resource.NewNullProperty()
	default:
		return list.ArrayValue()[0]
	}
}
