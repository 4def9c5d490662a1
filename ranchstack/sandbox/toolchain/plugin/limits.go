package main

import (
	"context"
	"errors"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

// limited wraps a provider, and rejects what the sandbox cannot rehearse with a message that names the type.
//
// The provider itself would report an unknown token or a 404, or retry until its timeout.
type limited struct {
	pulumirpc.ResourceProviderServer
	messages messages
	members  map[string]member // by token
}

func withLimits(server pulumirpc.ResourceProviderServer, t table) limited {
	members := map[string]member{}
	for _, group := range []map[string]member{t.Resources, t.Functions} {
		for _, m := range group {
			members[m.Token] = m
		}
	}
	return limited{server, t.Messages, members}
}

func (l limited) Check(ctx context.Context, req *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	if err := l.requireKnown(typeOf(req.Urn)); err != nil {
		return nil, err
	}
	return l.ResourceProviderServer.Check(ctx, req)
}

// Create allows any preview, which validates and plans the resource without calling its API.
func (l limited) Create(ctx context.Context, req *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	if err := l.requireSimulated(typeOf(req.Urn), req.Properties); err != nil && !req.Preview {
		return nil, err
	}
	return l.ResourceProviderServer.Create(ctx, req)
}

func (l limited) Update(ctx context.Context, req *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	if err := l.requireSimulated(typeOf(req.Urn), req.News); err != nil && !req.Preview {
		return nil, err
	}
	return l.ResourceProviderServer.Update(ctx, req)
}

func (l limited) Read(ctx context.Context, req *pulumirpc.ReadRequest) (*pulumirpc.ReadResponse, error) {
	if err := l.requireSimulated(typeOf(req.Urn), nil); err != nil {
		return nil, err
	}
	return l.ResourceProviderServer.Read(ctx, req)
}

func (l limited) Invoke(ctx context.Context, req *pulumirpc.InvokeRequest) (*pulumirpc.InvokeResponse, error) {
	if err := l.requireSimulated(req.Tok, nil); err != nil {
		return nil, err
	}
	return l.ResourceProviderServer.Invoke(ctx, req)
}

// Construct rejects every component, since no table lists one.
func (l limited) Construct(_ context.Context, req *pulumirpc.ConstructRequest) (*pulumirpc.ConstructResponse, error) {
	return nil, naming(req.Type, l.messages.Unknown)
}

// Parameterize rejects every package that `pulumi package add` generated, before the engine sends any of its types.
func (l limited) Parameterize(
	_ context.Context, req *pulumirpc.ParameterizeRequest,
) (*pulumirpc.ParameterizeResponse, error) {
	return nil, naming(req.GetValue().GetName()+":*", l.messages.Unknown)
}

func (l limited) requireKnown(token string) error {
	if _, ok := l.members[token]; !ok {
		return naming(token, l.messages.Unknown)
	}
	return nil
}

func (l limited) requireSimulated(token string, inputs *structpb.Struct) error {
	m := l.members[token]
	if m.Unsimulated {
		return naming(token, l.messages.Unsimulated)
	}
	for _, name := range m.UnsimulatedInputs {
		if value, ok := inputs.GetFields()[name]; ok && value.AsInterface() != nil {
			return naming(token+" with "+name, l.messages.Unsimulated)
		}
	}
	return l.requireKnown(token)
}

func typeOf(urn string) string {
	return string(resource.URN(urn).Type())
}

func naming(token, message string) error {
	return errors.New(strings.ReplaceAll(message, "{type}", token))
}

// emptyProvider takes the place of a provider that the sandbox lacks. It accepts any configuration, so that the
// engine goes on to send the type that limited then names.
type emptyProvider struct {
	pulumirpc.UnimplementedResourceProviderServer
	version string
}

func (e emptyProvider) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: e.version}, nil
}

func (emptyProvider) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{AcceptSecrets: true}, nil
}
