// Package awsenv works out how to reach S3 from a caller's AWS_* variables and
// profile files. The libraries would read those of this process, which in a
// daemon are as old as it is and may be another shell's.
package awsenv

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const (
	defaultRegion   = "us-east-1"
	defaultAttempts = 7
)

// Config is all that a client needs.
type Config struct {
	Endpoint *url.URL
	// Region is empty if Amazon is to be asked for the bucket's.
	Region      string
	Credentials *credentials.Credentials
	// Origin says, for messages, where the credentials come from.
	Origin    string
	Transport *http.Transport
	// Attempts is how often one request may be made.
	Attempts int
}

// caller is one user's variables and files.
type caller struct {
	env                    environ.List
	configFile, secretFile string
	config, secrets        *ini.File
	// name and profile are those of the chosen profile, which may be empty.
	name    string
	profile map[string]string
}

// Load reads env, a list of NAME=VALUE, and the files that it leads to. It has
// obtained credentials once when it returns.
func Load(ctx context.Context, env []string) (*Config, error) {
	c, err := newCaller(env)
	if err != nil {
		return nil, err
	}
	conf := &Config{Region: c.region(), Attempts: defaultAttempts}
	endpoint := c.endpoint("s3")
	if endpoint != "" {
		conf.Region = cmp.Or(conf.Region, defaultRegion)
	} else {
		endpoint = c.amazon("s3")
	}
	conf.Endpoint, err = url.Parse(strings.TrimSuffix(endpoint, "/"))
	if u := conf.Endpoint; err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.String() != u.Scheme+"://"+u.Host {
		// Not shown, since it may hold a password.
		return nil, api.Errorf(api.ErrFailed, "the endpoint in AWS_ENDPOINT_URL or the profile is malformed\nWrite it as https://HOST or http://HOST:PORT, with no path.")
	}
	if text := c.setting("AWS_MAX_ATTEMPTS", "max_attempts"); text != "" {
		if conf.Attempts, err = strconv.Atoi(text); err != nil || conf.Attempts < 1 {
			return nil, api.Errorf(api.ErrFailed, "AWS_MAX_ATTEMPTS is %s, not a positive number", phrase.Quote(text))
		}
	}
	if conf.Transport, err = c.transport(); err != nil {
		return nil, err
	}
	provider, origin, err := c.provider()
	if err != nil {
		return nil, err
	}
	conf.Credentials, conf.Origin = credentials.New(provider), origin
	if origin == instanceRole {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, instanceTimeout)
		defer cancel()
	}
	_, err = conf.Credentials.GetWithContext(&credentials.CredContext{Client: &http.Client{Transport: conf.Transport}, Context: ctx})
	if err != nil && origin == instanceRole {
		return nil, errNoCredentials()
	} else if err != nil {
		return nil, api.Errorf(api.ErrFailed, "no credentials came from %s: %w", origin, err)
	}
	return conf, nil
}

func newCaller(env []string) (c *caller, err error) {
	c = &caller{env: env}
	c.configFile, c.secretFile = c.file("AWS_CONFIG_FILE", "config"), c.file("AWS_SHARED_CREDENTIALS_FILE", "credentials")
	if c.config, err = loadINI(c.configFile); err != nil {
		return nil, err
	}
	if c.secrets, err = loadINI(c.secretFile); err != nil {
		return nil, err
	}
	chosen := cmp.Or(c.env.Get("AWS_PROFILE"), c.env.Get("AWS_DEFAULT_PROFILE"))
	c.name = cmp.Or(chosen, "default")
	c.profile, err = c.findProfile(c.name)
	if chosen == "" {
		return c, nil // the default profile need not exist
	}
	return c, err
}

// file returns the path of one of the two profile files, or "".
func (c *caller) file(variable, name string) string {
	path, home := c.env.Get(variable), c.env.Get("HOME")
	if rest, ok := strings.CutPrefix(cmp.Or(path, "~/.aws/"+name), "~/"); ok {
		if home == "" {
			return ""
		}
		return filepath.Join(home, rest)
	}
	return c.absolute(path)
}

func (c *caller) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.env.Get("PWD"), path)
}

func loadINI(path string) (*ini.File, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, SpaceBeforeInlineComment: true, PreserveSurroundedQuote: true}, data)
	if err != nil {
		// The parser's words would quote a line, which may be a secret.
		return nil, api.Errorf(api.ErrFailed, "%s is not a valid AWS profile file", phrase.Quote(path))
	}
	return f, nil
}

// findProfile joins a profile's settings from both files.
func (c *caller) findProfile(name string) (map[string]string, error) {
	found, profile := false, map[string]string{}
	add := func(f *ini.File, title string) {
		if section, err := f.GetSection(title); err == nil {
			found = true
			maps.Copy(profile, section.KeysHash())
		}
	}
	if name == "default" {
		add(c.config, name)
	}
	add(c.config, "profile "+name)
	add(c.secrets, name)
	if !found {
		return nil, api.Errorf(api.ErrNotFound, "there is no AWS profile named %s in %s or %s",
			phrase.Quote(name), phrase.Quote(c.configFile), phrase.Quote(c.secretFile))
	}
	return profile, nil
}

func (c *caller) setting(variable, key string) string {
	return cmp.Or(c.env.Get(variable), c.profile[key])
}

func (c *caller) region() string {
	return cmp.Or(c.env.Get("AWS_REGION"), c.setting("AWS_DEFAULT_REGION", "region"))
}

// endpoint returns the address that the caller chose for a service, or "".
func (c *caller) endpoint(service string) string {
	if strings.EqualFold(c.setting("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls"), "true") {
		return ""
	}
	var ofService string
	for _, line := range c.config.Section("services " + c.profile["services"]).Key(service).NestedValues() {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "endpoint_url" {
			ofService = strings.TrimSpace(value)
		}
	}
	return cmp.Or(c.env.Get("AWS_ENDPOINT_URL_"+strings.ToUpper(service)), c.env.Get("AWS_ENDPOINT_URL"), ofService, c.profile["endpoint_url"])
}

// amazon returns Amazon's own address of a service.
func (c *caller) amazon(service string) string {
	switch region := c.region(); {
	case region == "":
		return "https://" + service + ".amazonaws.com"
	case strings.HasPrefix(region, "cn-"):
		return "https://" + service + "." + region + ".amazonaws.com.cn"
	default:
		return "https://" + service + "." + region + ".amazonaws.com"
	}
}
