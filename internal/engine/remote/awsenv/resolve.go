package awsenv

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// This file runs in the child, whose variables and directory are the caller's.

const instanceRole = "this machine's role"

// resolve asks the SDK for the settings and the credentials.
func resolve(ctx context.Context) (found settings, err error) {
	if err := prepareVariables(); err != nil {
		return found, err
	}
	files, err := readProfileFiles()
	if err != nil {
		return found, err
	}
	chosen, err := readChoices(ctx, files)
	if err != nil {
		return found, explainSettings(err, files)
	}
	found = settings{Endpoint: chosen.endpoint(ctx, "S3"), Region: chosen.Region, Attempts: chosen.RetryMaxAttempts}
	// The SDK passes over this mistake, which would send the push to Amazon.
	if name := chosen.profile.ServicesSectionName; name != "" && found.Endpoint == "" && len(chosen.profile.Services.ServiceValues) == 0 {
		return found, api.Errorf(api.ErrFailed, "the profile %s needs a section [services %s], which %s lacks",
			profileName(), phrase.Quote(name), phrase.Quote(files.config.path))
	}
	if found.Attempts < 0 {
		return found, api.Errorf(api.ErrFailed, "max_attempts is %d, not a positive number", found.Attempts)
	}
	if bundle := cmp.Or(chosen.env.CustomCABundle, chosen.profile.CustomCABundle); bundle != "" {
		if found.Certificates, err = os.ReadFile(bundle); err != nil {
			return found, err
		}
	}
	cfg, err := files.load(ctx, providerOptions(chosen.endpoint(ctx, "STS"))...)
	if err != nil {
		return found, explainSettings(err, files)
	}
	found.Origin = origin(cfg.Credentials)
	keys, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return found, explainCredentials(err, found.Origin)
	}
	found.Keys = credentials.Value{
		AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, SignerType: credentials.SignatureV4,
	}
	if keys.CanExpire {
		found.Keys.Expiration = keys.Expires
	}
	return found, nil
}

// prepareVariables refuses mistakes that the SDK would pass over, and sets what it needs.
func prepareVariables() error {
	if (os.Getenv("AWS_ACCESS_KEY_ID") == "") != (os.Getenv("AWS_SECRET_ACCESS_KEY") == "") {
		return errHalfCredentials()
	}
	if text := os.Getenv("AWS_MAX_ATTEMPTS"); text != "" {
		if n, err := strconv.Atoi(text); err != nil || n < 1 {
			return api.Errorf(api.ErrFailed, "AWS_MAX_ATTEMPTS is %s, not a positive number", phrase.Quote(text))
		}
	}
	// The SDK insists that a profile exists only if this variable names it.
	if name := cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE")); name != "" {
		if err := os.Setenv("AWS_PROFILE", name); err != nil {
			return err
		}
	}
	// It looks here for the shell that runs a credential_process.
	return os.Setenv("PATH", cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"))
}

// choices are the caller's settings, with the two sources that they come from.
type choices struct {
	aws.Config
	env     config.EnvConfig
	profile config.SharedConfig
}

func readChoices(ctx context.Context, files profileFiles) (c choices, err error) {
	if c.Config, err = files.load(ctx); err != nil {
		return c, err
	}
	for _, source := range c.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			c.env = source
		case config.SharedConfig:
			c.profile = source
		}
	}
	// Where both files have the profile, the SDK overlooks an endpoint_url among
	// the credentials. Those keys would then be sent to Amazon.
	if alone, err := (profileFiles{secrets: files.secrets}).load(ctx); err == nil && alone.BaseEndpoint != nil {
		c.profile.BaseEndpoint = *alone.BaseEndpoint
	}
	return c, nil
}

// endpoint returns the address that the caller chose for a service, or "".
func (c choices) endpoint(ctx context.Context, service string) string {
	if ignore, _, _ := config.GetIgnoreConfiguredEndpoints(ctx, c.ConfigSources); ignore {
		return ""
	}
	// Neither of these can fail.
	inVariable, _, _ := c.env.GetServiceBaseEndpoint(ctx, service)
	inProfile, _, _ := c.profile.GetServiceBaseEndpoint(ctx, service)
	return cmp.Or(inVariable, c.env.BaseEndpoint, inProfile, c.profile.BaseEndpoint)
}

// providerOptions adjusts the SDK's sources of credentials. By itself it asks
// Amazon for a role even if AWS_ENDPOINT_URL or endpoint_url names another service.
func providerOptions(stsEndpoint string) []func(*config.LoadOptions) error {
	redirect := func(client *sts.Client) *sts.Client {
		return sts.New(client.Options(), func(o *sts.Options) {
			if stsEndpoint != "" {
				o.BaseEndpoint = &stsEndpoint
			}
		})
	}
	return []func(*config.LoadOptions) error{
		config.WithDefaultRegion(defaultRegion),
		config.WithProcessCredentialOptions(func(o *processcreds.Options) { o.Timeout = childWait }),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, "snapfs")
			if client, ok := o.Client.(*sts.Client); ok {
				o.Client = redirect(client)
			}
		}),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			if client, ok := o.Client.(*sts.Client); ok {
				o.Client = redirect(client)
			}
		}),
	}
}

func profileName() string { return phrase.Quote(cmp.Or(os.Getenv("AWS_PROFILE"), "default")) }

// origin names the source that the SDK chose.
func origin(provider aws.CredentialsProvider) string {
	var first aws.CredentialSource
	if described, ok := provider.(aws.CredentialProviderSource); ok && len(described.ProviderSources()) > 0 {
		first = described.ProviderSources()[0]
	}
	names := map[aws.CredentialSource]string{
		aws.CredentialSourceEnvVars:              "AWS_ACCESS_KEY_ID",
		aws.CredentialSourceEnvVarsSTSWebIDToken: "AWS_WEB_IDENTITY_TOKEN_FILE",
		aws.CredentialSourceHTTP:                 "this container's role",
		aws.CredentialSourceIMDS:                 instanceRole,
	}
	return cmp.Or(names[first], "the profile "+profileName())
}

func errHalfCredentials() error {
	return api.Errorf(api.ErrFailed, "only half of the credentials for S3 is set\nGive both the access key id and the secret access key.")
}

// explainSettings words the SDK's complaint about the variables or the files.
func explainSettings(err error, files profileFiles) error {
	if _, ok := errors.AsType[config.SharedConfigAssumeRoleError](err); ok {
		return api.Errorf(api.ErrFailed, "the role in the profile %s needs a source_profile that has credentials", profileName())
	}
	if _, ok := errors.AsType[config.AssumeRoleTokenProviderNotSetError](err); ok {
		return api.Errorf(api.ErrUnsupported, "the role in the profile %s needs an MFA code, which snapfs cannot ask for\n"+
			"Export its keys: eval \"$(aws configure export-credentials --format env)\"", profileName())
	}
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return api.Errorf(api.ErrNotFound, "there is no AWS profile named %s in %s or %s",
			phrase.Quote(missing.Profile), phrase.Quote(files.config.path), phrase.Quote(files.secrets.path))
	}
	if strings.Contains(err.Error(), "partial credentials") {
		return errHalfCredentials()
	}
	// A value runs on over indented lines, which may hold a secret.
	first, _, _ := strings.Cut(err.Error(), "\n")
	return api.Errorf(api.ErrFailed, "the AWS_* variables or the profile %s cannot be used: %s", profileName(), phrase.Quote(first))
}

// explainCredentials words the failure of a source of credentials.
func explainCredentials(err error, origin string) error {
	if origin == instanceRole {
		return api.Errorf(api.ErrFailed, "there are no credentials for S3\nSet AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile with AWS_PROFILE.")
	}
	_, ofProcess := errors.AsType[*processcreds.ProviderError](err)
	exit, exited := errors.AsType[*exec.ExitError](err)
	_, expired := errors.AsType[*ssocreds.TokenExpiredError](err)
	_, invalid := errors.AsType[*ssocreds.InvalidTokenError](err)
	cause := phrase.Quote(err.Error())
	switch {
	case exited:
		cause = "its credential_process failed: " + exit.Error() + "\nRun that command yourself to see why."
	case ofProcess:
		// The SDK's words would quote the output.
		cause = "its credential_process did not print Version 1, AccessKeyId and SecretAccessKey as JSON"
	case expired, invalid:
		cause += "\nRun \"aws sso login\"."
	}
	return api.Errorf(api.ErrFailed, "no credentials came from %s: %s", origin, cause)
}
