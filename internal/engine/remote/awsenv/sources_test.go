package awsenv

import (
	"crypto/sha1"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// amazon stands for every service that gives out credentials. Its keys show
// what it was asked.
func amazon(w http.ResponseWriter, r *http.Request) {
	const keys = `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "s", "Token": "t", "Expiration": "2999-01-01T00:00:00Z"}`
	switch r.URL.Path {
	case "/token":
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), "good-refresh") {
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, `{"accessToken": "renewed", "expiresIn": 3600, "refreshToken": "next-refresh"}`)
	case "/federation/credentials":
		fmt.Fprintf(w, `{"roleCredentials": {"accessKeyId": "sso-for-%s", "secretAccessKey": "s", "sessionToken": "t", "expiration": 9999999999000}}`,
			r.Header.Get("X-Amz-Sso_bearer_token"))
	case "/container":
		fmt.Fprintf(w, keys, "container-for-"+r.Header.Get("Authorization"))
	case "/latest/api/token":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		fmt.Fprint(w, "token")
	case "/latest/meta-data/iam/security-credentials/":
		fmt.Fprint(w, "role")
	case "/latest/meta-data/iam/security-credentials/role":
		fmt.Fprintf(w, keys, "instance")
	default:
		_, signer, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		signer, _, _ = strings.Cut(signer, "/")
		fmt.Fprintf(w, `<%[1]sResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><%[1]sResult><Credentials>
			<AccessKeyId>%s-for-%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
			</Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), r.FormValue("RoleArn"), signer+strings.TrimSpace(r.FormValue("WebIdentityToken")))
	}
}

// user has a home directory, and variables that lead to mocks alone.
type user struct {
	home, amazon string
	env          []string
}

func newUser(t *testing.T, files ...string) user {
	t.Helper()
	mock := httptest.NewServer(http.HandlerFunc(amazon))
	t.Cleanup(mock.Close)
	// A request for any address but loopback ends at this proxy.
	fence := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a request was meant for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(fence.Close)
	home := t.TempDir()
	disktest.Write(t, home, files...)
	return user{home, mock.URL, []string{
		"HOME=" + home, "PWD=" + home, "HTTP_PROXY=" + fence.URL, "HTTPS_PROXY=" + fence.URL,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_EC2_METADATA_SERVICE_ENDPOINT=" + mock.URL,
		"AWS_ENDPOINT_URL_STS=" + mock.URL, "AWS_ENDPOINT_URL_SSO=" + mock.URL, "AWS_ENDPOINT_URL_SSO_OIDC=" + mock.URL,
	}}
}

// with returns the user's variables and some more, in which MOCK stands for the mock's URL.
func (u user) with(variables string) []string {
	return append(append([]string{}, u.env...), strings.Fields(strings.ReplaceAll(variables, "MOCK", u.amazon))...)
}

// load describes the outcome of Load.
func (u user) load(t *testing.T, variables string) string {
	t.Helper()
	conf, err := Load(t.Context(), u.with(variables))
	if err != nil {
		return err.Error()
	}
	keys, err := conf.Credentials.GetWithContext(nil)
	disktest.Must(t, err)
	return fmt.Sprintln(conf.Endpoint, conf.Region, keys.AccessKeyID, keys.SecretAccessKey, conf.Attempts, conf.Origin)
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestUpperCaseKeys(t *testing.T) {
	u := newUser(t, ".aws/credentials=[default]\nAWS_ACCESS_KEY_ID=Key\nAWS_SECRET_ACCESS_KEY=Secret\n", ".aws/config=[default]\nREGION = eu-west-1\n")
	contains(t, u.load(t, ""), "eu-west-1 Key Secret")
}

func TestExpiredSSOToken(t *testing.T) {
	const (
		profile = "[default]\nsso_session = work\nsso_account_id = 1\nsso_role_name = r\n[sso-session work]\nsso_region = eu-west-1\nsso_start_url = http://127.0.0.1:1\n"
		token   = `{"accessToken": "hunter2", "expiresAt": "2001-01-01T00:00:00Z", "refreshToken": %q, "clientId": "c", "clientSecret": "hunter2"}`
	)
	cache := fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("work")))
	u := newUser(t, ".aws/config="+profile, cache+"="+fmt.Sprintf(token, "good-refresh"))
	contains(t, u.load(t, ""), "sso-for-renewed")
	saved, err := os.ReadFile(filepath.Join(u.home, cache))
	disktest.Must(t, err)
	if !strings.Contains(string(saved), "next-refresh") {
		t.Errorf("AWS's cache lacks the new token: %s", saved)
	}

	disktest.Write(t, u.home, cache+"="+fmt.Sprintf(token, "hunter2"))
	contains(t, u.load(t, ""), "aws sso login")
}
