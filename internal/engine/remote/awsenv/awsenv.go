// Package awsenv works out how a caller reaches S3.
//
// AWS's SDK does that, but only from the variables and the directory of its own
// process, which in a daemon are as old as it is and may be another shell's. So
// it runs in a short-lived copy of this program that has the caller's.
package awsenv

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

const (
	defaultRegion   = "us-east-1"
	defaultAttempts = 7
	// renewalMargin is how long before their end credentials are replaced.
	renewalMargin = time.Minute
)

// Config is all that a client needs.
type Config struct {
	Endpoint *url.URL
	// Region is empty if Amazon is to be asked for the bucket's.
	Region string
	// Credentials renew themselves, or fail with a [RenewalError].
	Credentials *credentials.Credentials
	// Origin says, for messages, where the credentials come from.
	Origin    string
	Transport *http.Transport
	// Attempts is how often one request may be made.
	Attempts int
}

// Load reads env, a list of NAME=VALUE whose PWD is the caller's directory, and
// the files that it leads to. It has obtained credentials once when it returns.
func Load(ctx context.Context, env []string) (*Config, error) {
	found, err := askChild(ctx, env)
	if err != nil {
		return nil, err
	}
	conf := &Config{Region: found.Region, Origin: found.Origin, Attempts: cmp.Or(found.Attempts, defaultAttempts)}
	if found.Endpoint != "" {
		conf.Region = cmp.Or(conf.Region, defaultRegion)
	}
	if conf.Endpoint, err = parseEndpoint(cmp.Or(found.Endpoint, amazonEndpoint(found.Region))); err != nil {
		return nil, err
	}
	conf.Transport = newTransport(env, found.Certificates)
	conf.Credentials = credentials.New(&renewer{env: env, first: &found.Keys})
	return conf, nil
}

func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.String() != u.Scheme+"://"+u.Host {
		// Not shown, since it may hold a password.
		return nil, api.Errorf(api.ErrFailed, "the endpoint in AWS_ENDPOINT_URL or the profile is malformed\nWrite it as https://HOST or http://HOST:PORT, with no path.")
	}
	return u, nil
}

func amazonEndpoint(region string) string {
	switch {
	case region == "":
		return "https://s3.amazonaws.com"
	case strings.HasPrefix(region, "cn-"):
		return "https://s3." + region + ".amazonaws.com.cn"
	default:
		return "https://s3." + region + ".amazonaws.com"
	}
}

// RenewalError says why no credentials came to replace those that expired.
type RenewalError struct{ error }

func (e RenewalError) Unwrap() error { return e.error }

// renewer asks a new child whenever the credentials are about to expire. The
// library calls it under a lock.
type renewer struct {
	env []string
	// first holds the credentials that Load got, until they are handed over.
	first *credentials.Value
	// due is zero if the credentials do not expire.
	due time.Time
}

func (r *renewer) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	keys := r.first
	r.first = nil
	if keys == nil {
		ctx := context.Background()
		if cc != nil && cc.Context != nil {
			ctx = cc.Context
		}
		found, err := askChild(ctx, r.env)
		if err != nil {
			return credentials.Value{}, RenewalError{err}
		}
		keys = &found.Keys
	}
	r.due = keys.Expiration
	if !r.due.IsZero() {
		// With the whole margin, short-lived ones would be renewed for every request.
		r.due = r.due.Add(-min(renewalMargin, time.Until(r.due)/2))
	}
	return *keys, nil
}

func (r *renewer) Retrieve() (credentials.Value, error) { return r.RetrieveWithCredContext(nil) }

func (r *renewer) IsExpired() bool { return !r.due.IsZero() && time.Now().After(r.due) }
