package awsenv

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

const (
	configText = `[default]
region = eu-west-1
[profile team]
region = eu-north-1
services = own
max_attempts = 2
s3 =
  addressing_style = path
[services own]
s3 =
  endpoint_url = http://127.0.0.1:1
[profile split]
region = cn-north-1
[profile process]
credential_process = printf '{"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "s"}' "made$AWS_WANTED"
[profile quoted]
credential_process = "cat" "my keys"
[profile broken]
credential_process = echo hunter2; echo hunter2 >&2; false
[profile chatty]
credential_process = echo hunter2
[profile role]
role_arn = arn:role
source_profile = team
[profile loop]
role_arn = arn:role
source_profile = loop
[profile mfa]
role_arn = arn:role
source_profile = team
mfa_serial = arn:device
[profile hosted]
role_arn = arn:role
credential_source = EcsContainer
[profile web]
role_arn = arn:web
web_identity_token_file = token
[profile astray]
services = Own
[profile negative]
max_attempts = -1
[profile run-on]
max_attempts = some
  hunter2
`
	secretsText = `[default]
aws_access_key_id = default-key
aws_secret_access_key = s#1
[team]
aws_access_key_id = team-key
aws_secret_access_key = s
[split]
aws_access_key_id = split-key
aws_secret_access_key = s
endpoint_url = http://127.0.0.1:4
[half]
aws_secret_access_key = hunter2
`
)

func TestLoad(t *testing.T) {
	// None of this process's own variables may count.
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WANTED", "AWS_CONTAINER_AUTHORIZATION_TOKEN"} {
		t.Setenv(name, "stale")
	}
	u := newUser(t, ".aws/config="+configText, ".aws/credentials="+secretsText, "token=jwt", "garbled=hunter2\n",
		"returns="+strings.ReplaceAll(configText, "\n", "\r"),
		"marked=\ufeff"+strings.ReplaceAll(secretsText, "\n", "\r\n"), `my keys={"Version": 1, "AccessKeyId": "quoted", "SecretAccessKey": "s"}`)
	const (
		local     = "AWS_ENDPOINT_URL=http://127.0.0.1:2/ "
		noFiles   = "HOME= "
		container = "AWS_CONTAINER_CREDENTIALS_FULL_URI=MOCK/container AWS_CONTAINER_AUTHORIZATION_TOKEN=mine "
		oneURL    = "AWS_ENDPOINT_URL_STS= AWS_ENDPOINT_URL=MOCK "
	)
	for variables, want := range map[string]string{
		local:              "http://127.0.0.1:2 eu-west-1 default-key s#1 7 the profile default",
		"AWS_PROFILE=team": "http://127.0.0.1:1 eu-north-1 team-key s 2",
		"AWS_DEFAULT_PROFILE=team AWS_DEFAULT_REGION=r AWS_MAX_ATTEMPTS=3": "r team-key s 3",
		"AWS_PROFILE=split": "http://127.0.0.1:4 cn-north-1 split-key",
		"AWS_PROFILE=split AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true":                        "https://s3.cn-north-1.amazonaws.com.cn ",
		"AWS_CONFIG_FILE=missing":                                                           "https://s3.amazonaws.com  default-key",
		"AWS_SHARED_CREDENTIALS_FILE=~/marked":                                              "https://s3.eu-west-1.amazonaws.com eu-west-1 default-key s#1 ",
		local + "AWS_PROFILE=team AWS_REGION=r AWS_ACCESS_KEY_ID=k AWS_SECRET_ACCESS_KEY=x": "http://127.0.0.1:2 r k x 2 AWS_ACCESS_KEY_ID",
		local + "AWS_ENDPOINT_URL_S3=https://127.0.0.1:3 AWS_CONFIG_FILE=missing":           "https://127.0.0.1:3 us-east-1 default-key",
		"AWS_CONFIG_FILE=returns":                                                           " eu-west-1 default-key",
		"AWS_PROFILE=process":                                                               " made s",
		"AWS_PROFILE=process AWS_WANTED=-here":                                              " made-here s",
		"AWS_PROFILE=quoted":                                                                " quoted s",
		"AWS_PROFILE=role":                                                                  "arn:role-for-team-key",
		oneURL + "AWS_PROFILE=role":                                                         "arn:role-for-team-key",
		oneURL + "AWS_PROFILE=web":                                                          "arn:web-for-jwt",
		"AWS_WEB_IDENTITY_TOKEN_FILE=token AWS_ROLE_ARN=arn:web":                            "arn:web-for-jwt s 7 AWS_WEB_IDENTITY_TOKEN_FILE",
		container + noFiles:                                                                 "container-for-mine s 7 this container's role",
		container + "AWS_PROFILE=hosted":                                                    "arn:role-for-container-for-mine",
		noFiles + "AWS_EC2_METADATA_DISABLED=":                                              "instance s 7 this machine's role",

		"AWS_PROFILE=broken":                          "credential_process failed: exit status 1",
		"AWS_PROFILE=chatty":                          "credential_process did not print",
		"AWS_PROFILE=loop":                            "needs a source_profile",
		"AWS_PROFILE=mfa":                             "export-credentials",
		"AWS_PROFILE=missing":                         "no AWS profile named missing",
		"AWS_DEFAULT_PROFILE=missing":                 "no AWS profile named missing",
		"AWS_PROFILE=astray":                          "[services Own]",
		"AWS_PROFILE=half":                            "only half",
		"AWS_ACCESS_KEY_ID=k":                         "only half",
		noFiles:                                       "there are no credentials",
		"AWS_SHARED_CREDENTIALS_FILE=garbled":         "there are no credentials",
		"AWS_CONFIG_FILE=.aws":                        "is a directory",
		"AWS_CA_BUNDLE=token":                         "CA bundle",
		"AWS_MAX_ATTEMPTS=0":                          "not a positive number",
		"AWS_PROFILE=negative":                        "not a positive number",
		"AWS_PROFILE=run-on":                          "max_attempts",
		"AWS_ENDPOINT_URL=127.0.0.1:2":                "malformed",
		"AWS_ENDPOINT_URL=http://u:hunter2@127.0.0.1": "malformed",
	} {
		t.Run(variables, func(t *testing.T) {
			contains(t, u.load(t, variables), want)
			sameAsInProcess(t, u, variables)
		})
	}
}

// sameAsInProcess checks that the child answers as the SDK does in a process
// that has the caller's variables and directory.
func sameAsInProcess(t *testing.T, u user, variables string) {
	t.Helper()
	got := answerOf(askChild(t.Context(), u.with(variables)))
	t.Chdir(u.home)
	for _, variable := range append(os.Environ(), "PATH=", "AWS_PROFILE=") {
		name, _, _ := strings.Cut(variable, "=")
		if name == "PATH" || strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			t.Setenv(name, "")
			disktest.Must(t, os.Unsetenv(name))
		}
	}
	for _, variable := range u.with(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	want := answerOf(resolve(t.Context()))
	// The SDK shortens the life of some credentials by the clock.
	got.Settings.Keys.Expiration, want.Settings.Keys.Expiration = time.Time{}, time.Time{}
	if !reflect.DeepEqual(got.Settings, want.Settings) || fmt.Sprint(got.Failure) != fmt.Sprint(want.Failure) {
		t.Errorf("the child said %+v, want %+v", got, want)
	}
}

func TestCertificatesAndProxy(t *testing.T) {
	service := httptest.NewTLSServer(http.NotFoundHandler())
	defer service.Close()
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw})
	u := newUser(t, "ca.pem="+string(bundle), ".aws/config=[default]\nca_bundle = ca.pem\n", ".aws/credentials="+secretsText)
	conf, err := Load(t.Context(), u.with("HTTPS_PROXY=http://127.0.0.1:1 NO_PROXY=direct.invalid"))
	disktest.Must(t, err)
	defer conf.Transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: conf.Transport}).Get(service.URL)
	disktest.Must(t, err)
	disktest.Must(t, response.Body.Close())
	for address, want := range map[string]string{"https://other.invalid": "http://127.0.0.1:1", "https://direct.invalid": "<nil>"} {
		proxy, err := conf.Transport.Proxy(httptest.NewRequest(http.MethodGet, address, nil))
		disktest.Must(t, err)
		contains(t, fmt.Sprint(proxy), want)
	}
}

func TestRenewal(t *testing.T) {
	u := newUser(t, ".aws/config=[default]\ncredential_process = cat keys\n")
	offer := func(key string, year int) {
		disktest.Write(t, u.home, fmt.Sprintf(`keys={"Version": 1, "AccessKeyId": %q, "SecretAccessKey": "s", "Expiration": "%d-01-01T00:00:00Z"}`, key, year))
	}
	offer("expired", 2001)
	conf, err := Load(t.Context(), u.env)
	disktest.Must(t, err)
	gives := func(want string) {
		t.Helper()
		keys, err := conf.Credentials.GetWithContext(nil)
		contains(t, fmt.Sprint(keys.AccessKeyID, err), want)
	}
	gives("expired")
	disktest.Must(t, os.Remove(filepath.Join(u.home, "keys")))
	if _, err := conf.Credentials.GetWithContext(nil); !errors.As(err, new(RenewalError)) || !errors.Is(err, api.ErrFailed) {
		t.Errorf("a failed renewal gave %v", err)
	}
	offer("lasting", 2200)
	gives("lasting")
	offer("needless", 2200)
	gives("lasting")
}

func TestCancelEndsTheCredentialProcess(t *testing.T) {
	u := newUser(t, ".aws/config=[default]\ncredential_process = sleep 600 >alive\n")
	alive := filepath.Join(u.home, "alive")
	disktest.Must(t, syscall.Mkfifo(alive, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := Load(ctx, u.env)
		ended <- err
	}()
	// Opening waits for the process to start, and reading for it to end.
	pipe, err := os.Open(alive)
	disktest.Must(t, err)
	defer pipe.Close()
	cancel()
	_, err = pipe.Read(make([]byte, 1))
	contains(t, fmt.Sprint(err), "EOF")
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("Load gave %v", err)
	}
}
