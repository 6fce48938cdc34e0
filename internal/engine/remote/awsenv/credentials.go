package awsenv

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const (
	instanceRole = "this machine's role"
	// instanceTimeout is the wait on a machine that has no such role.
	instanceTimeout = 3 * time.Second
	// longestChain of roles ends profiles that name each other.
	longestChain = 8
)

func errNoCredentials() error {
	return api.Errorf(api.ErrFailed, "there are no credentials for S3\nSet AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile with AWS_PROFILE.")
}

// provider picks the source of credentials, in the order of Amazon's own tools.
func (c *caller) provider() (p credentials.Provider, origin string, err error) {
	if id, secret := c.env.Get("AWS_ACCESS_KEY_ID"), c.env.Get("AWS_SECRET_ACCESS_KEY"); id != "" || secret != "" {
		p, err = static(id, secret, c.env.Get("AWS_SESSION_TOKEN"))
		return p, "AWS_ACCESS_KEY_ID", err
	}
	if file := c.env.Get("AWS_WEB_IDENTITY_TOKEN_FILE"); file != "" {
		return c.webIdentity(file, c.env.Get("AWS_ROLE_ARN")), "AWS_WEB_IDENTITY_TOKEN_FILE", nil
	}
	if p, err = c.ofProfile(c.name, 0); p != nil || err != nil {
		return p, "the profile " + phrase.Quote(c.name), err
	}
	return c.ofMachine()
}

func static(id, secret, token string) (credentials.Provider, error) {
	if id == "" || secret == "" {
		return nil, api.Errorf(api.ErrFailed, "only half of the credentials for S3 is set\nGive both the access key id and the secret access key.")
	}
	return &credentials.Static{Value: credentials.Value{
		AccessKeyID: id, SecretAccessKey: secret, SessionToken: token, SignerType: credentials.SignatureV4,
	}}, nil
}

// ofProfile returns nil if the profile says nothing of credentials.
func (c *caller) ofProfile(name string, depth int) (credentials.Provider, error) {
	p, err := c.findProfile(name)
	if err != nil && depth > 0 {
		return nil, err
	}
	hasKeys := p["aws_access_key_id"] != "" || p["aws_secret_access_key"] != ""
	switch role := p["role_arn"]; {
	case hasKeys && (role == "" || depth > 0):
		return static(p["aws_access_key_id"], p["aws_secret_access_key"], p["aws_session_token"])
	case role != "" && p["web_identity_token_file"] != "":
		return c.webIdentity(p["web_identity_token_file"], role), nil
	case role != "":
		return c.assumeRole(name, p, depth)
	case p["sso_role_name"] != "":
		return &credentials.FileAWSCredentials{Filename: c.configFile, Profile: name}, nil
	case p["credential_process"] != "":
		return &renewing{get: func(cc *credentials.CredContext) (credentials.Value, error) {
			return c.process(cc, p["credential_process"])
		}}, nil
	}
	return nil, nil
}

func (c *caller) sts() string { return cmp.Or(c.endpoint("sts"), c.amazon("sts")) }

func (c *caller) webIdentity(file, role string) credentials.Provider {
	return &credentials.STSWebIdentity{STSEndpoint: c.sts(), RoleARN: role, GetWebIDTokenExpiry: func() (*credentials.WebIdentityToken, error) {
		token, err := os.ReadFile(c.absolute(file))
		return &credentials.WebIdentityToken{Token: strings.TrimSpace(string(token))}, err
	}}
}

func (c *caller) assumeRole(name string, p map[string]string, depth int) (credentials.Provider, error) {
	var source credentials.Provider
	var err error
	if p["source_profile"] != "" && p["mfa_serial"] == "" && depth < longestChain {
		source, err = c.ofProfile(p["source_profile"], depth+1)
	}
	if source == nil {
		return nil, cmp.Or[error](err, api.Errorf(api.ErrUnsupported,
			"the role in the profile %s needs a source_profile that has credentials, and no MFA\n"+
				"Or export its keys: eval \"$(aws configure export-credentials --format env)\"", phrase.Quote(name)))
	}
	return &renewing{get: func(cc *credentials.CredContext) (credentials.Value, error) {
		v, err := source.RetrieveWithCredContext(cc)
		if err != nil {
			return v, err
		}
		role := credentials.STSAssumeRole{STSEndpoint: c.sts(), Options: credentials.STSAssumeRoleOptions{
			AccessKey: v.AccessKeyID, SecretKey: v.SecretAccessKey, SessionToken: v.SessionToken, Location: cmp.Or(c.region(), defaultRegion),
			RoleARN: p["role_arn"], RoleSessionName: cmp.Or(p["role_session_name"], "snapfs"), ExternalID: p["external_id"],
		}}
		return role.RetrieveWithCredContext(cc)
	}}, nil
}

// process runs a profile's credential_process, with the caller's variables.
func (c *caller) process(cc *credentials.CredContext, command string) (v credentials.Value, err error) {
	cmd := exec.CommandContext(cmp.Or(cc.Context, context.Background()), "/bin/sh", "-c", command)
	cmd.WaitDelay = time.Second
	cmd.Env = append([]string{}, c.env...) // nil would stand for the daemon's
	out, err := cmd.Output()
	if err != nil {
		return v, fmt.Errorf("its credential_process failed: %w", err)
	}
	if json.Unmarshal(out, &v) != nil || v.AccessKeyID == "" || v.SecretAccessKey == "" {
		return v, errors.New("its credential_process did not print AccessKeyId and SecretAccessKey as JSON")
	}
	v.SignerType = credentials.SignatureV4
	return v, nil
}

// ofMachine returns the role of the container or the instance.
func (c *caller) ofMachine() (credentials.Provider, string, error) {
	inContainer := c.env.Get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")+c.env.Get("AWS_CONTAINER_CREDENTIALS_FULL_URI") != ""
	if !inContainer && strings.EqualFold(c.env.Get("AWS_EC2_METADATA_DISABLED"), "true") {
		return nil, "", errNoCredentials()
	}
	// The library takes these from this process, whatever it is told.
	for _, name := range []string{
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
		"AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
	} {
		if os.Getenv(name) != c.env.Get(name) {
			return nil, "", api.Errorf(api.ErrFailed, "the daemon was started with another %s\nRun \"snapfs daemon stop\", and try again.", name)
		}
	}
	if inContainer {
		return &credentials.IAM{}, "this container's role", nil
	}
	return &credentials.IAM{Endpoint: c.env.Get("AWS_EC2_METADATA_SERVICE_ENDPOINT")}, instanceRole, nil
}

// renewing is a provider that calls get again shortly before its answer expires.
type renewing struct {
	get     func(*credentials.CredContext) (credentials.Value, error)
	expires time.Time
}

func (r *renewing) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	v, err := r.get(cmp.Or(cc, &credentials.CredContext{}))
	if err == nil {
		r.expires = v.Expiration
	}
	return v, err
}

func (r *renewing) Retrieve() (credentials.Value, error) { return r.RetrieveWithCredContext(nil) }

func (r *renewing) IsExpired() bool {
	return !r.expires.IsZero() && time.Until(r.expires) < time.Minute
}
