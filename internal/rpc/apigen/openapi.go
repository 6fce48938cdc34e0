package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
)

const (
	jsonContent = "application/json"
	rawContent  = "application/octet-stream"
)

// document is an OpenAPI document.
type document struct {
	OpenAPI    string              `json:"openapi"`
	Info       map[string]string   `json:"info"`
	Paths      map[string]pathItem `json:"paths"`
	Components components          `json:"components"`
}

type components struct {
	Responses map[string]*body   `json:"responses"`
	Schemas   map[string]*schema `json:"schemas"`
}

type pathItem struct {
	Post operation `json:"post"`
}

type operation struct {
	ID          string           `json:"operationId"`
	Description string           `json:"description,omitempty"`
	Parameters  []parameter      `json:"parameters,omitempty"`
	Request     *body            `json:"requestBody"`
	Responses   map[string]*body `json:"responses"`
}

type parameter struct {
	Name     string  `json:"name"`
	In       string  `json:"in"`
	Required bool    `json:"required,omitempty"`
	Schema   *schema `json:"schema"`
}

// body is that of a request or of a response.
type body struct {
	Ref         string           `json:"$ref,omitempty"`
	Description string           `json:"description,omitempty"`
	Content     map[string]media `json:"content,omitempty"`
}

type media struct {
	Schema *schema `json:"schema,omitempty"`
}

func jsonBody(description string, s *schema) *body {
	return &body{Description: description, Content: map[string]media{jsonContent: {s}}}
}

func rawBody(description string) *body {
	return &body{Description: description, Content: map[string]media{rawContent: {}}}
}

// request and result return the schemas of an operation's JSON, or nil if it has other content.
func (o operation) request() *schema { return o.Request.Content[jsonContent].Schema }
func (o operation) result() *schema  { return o.Responses["200"].Content[jsonContent].Schema }

// operations lists the calls by name.
func (d *document) operations() []operation {
	var all []operation
	for _, path := range sortedKeys(d.Paths) {
		all = append(all, d.Paths[path].Post)
	}
	return all
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// describe makes the document, with every call and the types that those reach.
func describe(src *source) (*document, error) {
	b := newBuilder(src)
	paths := map[string]pathItem{}
	for _, c := range src.constants {
		// A call has the type Call[Request, Result].
		if generic, ok := c.typ.(*ast.IndexListExpr); ok {
			paths["/v1/"+c.value] = pathItem{b.operation(c, generic.Indices[0], generic.Indices[1])}
		}
	}
	if len(paths) != len(src.routes) {
		b.problems = append(b.problems, fmt.Errorf("package api has %d calls, and the server has %d routes", len(paths), len(src.routes)))
	}
	failure := &schema{Type: "object", Required: []string{"error"}, Properties: map[string]*schema{"error": b.named("Error")}}
	b.schemas["Kind"].Description = "Kind is a class of error."
	return &document{
		OpenAPI: "3.1.0",
		Info: map[string]string{
			"title":   "snapfs",
			"version": "1",
			"description": "The owner of a store serves these calls on the unix socket daemon.sock in it. " +
				"Calls and fields are only added to. http-api.md has the conventions. " + generatedNotice,
		},
		Paths: paths,
		Components: components{
			Responses: map[string]*body{"Failure": jsonBody("The call failed. With the status 503 it did nothing.", failure)},
			Schemas:   b.schemas,
		},
	}, errors.Join(b.problems...)
}

func (b *builder) operation(call constant, request, result ast.Expr) operation {
	op := operation{ID: call.value, Description: b.reword(call.comment, "")}
	if op.Description == "" {
		name := types.ExprString(request)
		op.Description = b.reword(b.types[name].Doc.Text(), name)
	}
	b.inRequest = true
	op.Request = jsonBody("", b.schemaOf(request))
	b.inRequest = false
	success := jsonBody("The result.", b.schemaOf(result))

	switch route := b.routes[call.name]; route {
	case "plain", "waiting":
	case "holding":
		success.Description = "The result, on one line. With `hold` the response stays open until the step ends."
	case "download":
		success = rawBody("The content. If it cannot be finished, the connection is broken.")
	case "upload":
		op.Request = rawBody("The content.")
		for _, name := range []string{"sandbox", "cwd", "path"} {
			op.Parameters = append(op.Parameters, parameter{Name: name, In: "query", Required: name == "path", Schema: &schema{Type: "string"}})
		}
	case "executing":
		success = &body{Description: `The call goes on in frames that only "snapfs run" speaks. Any other client gets an error.`}
	case "":
		b.problems = append(b.problems, fmt.Errorf("the server has no route for %s", call.name))
	default:
		b.problems = append(b.problems, fmt.Errorf("%s has a route of the unknown kind %s; add it to operation", call.name, route))
	}
	op.Responses = map[string]*body{"200": success, "default": {Ref: "#/components/responses/Failure"}}
	return op
}
