package awsenv

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

const (
	config = `[default]
region = eu-west-1
[profile team]
region = eu-north-1
services = own
s3 =
  addressing_style = path
[services own]
s3 =
  endpoint_url = http://127.0.0.1:1
[profile process]
credential_process = printf '{"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "s"}' "$AWS_WANTED"
[profile broken]
credential_process = false
[profile role]
role_arn = arn:role
source_profile = team
[profile loop]
role_arn = arn:role
source_profile = loop
`
	secrets = `[default]
aws_access_key_id = default-key
aws_secret_access_key = s#1
[team]
aws_access_key_id = team-key
aws_secret_access_key = s
`
)

// tokenService answers with a key that shows what it was asked.
func tokenService(w http.ResponseWriter, r *http.Request) {
	_, signer, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	signer, _, _ = strings.Cut(signer, "/")
	fmt.Fprintf(w, `<%[1]sResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><%[1]sResult><Credentials>
		<AccessKeyId>%s-for-%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey><Expiration>2999-01-01T00:00:00Z</Expiration>
		</Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), r.FormValue("RoleArn"), signer+r.FormValue("WebIdentityToken"))
}

func TestLoad(t *testing.T) {
	// None of this process's own variables may count.
	t.Setenv("AWS_ACCESS_KEY_ID", "stale")
	t.Setenv("AWS_PROFILE", "stale")
	t.Setenv("AWS_WANTED", "stale")
	home := t.TempDir()
	disktest.Write(t, home, ".aws/config="+config, ".aws/credentials="+secrets, "token=jwt\n", "garbled=hunter2\n")
	sts := httptest.NewServer(http.HandlerFunc(tokenService))
	defer sts.Close()
	const local = "AWS_ENDPOINT_URL=http://127.0.0.1:2/ "
	for env, want := range map[string]string{
		local:              "http://127.0.0.1:2 eu-west-1 default-key s#1",
		"AWS_PROFILE=team": "http://127.0.0.1:1 eu-north-1 team-key s",
		local + "AWS_PROFILE=team AWS_REGION=r AWS_ACCESS_KEY_ID=k AWS_SECRET_ACCESS_KEY=x": "http://127.0.0.1:2 r k x",
		local + "AWS_ENDPOINT_URL_S3=https://127.0.0.1:3 AWS_CONFIG_FILE=missing":           "https://127.0.0.1:3 us-east-1 default-key",
		local + "AWS_PROFILE=process AWS_WANTED=made":                                       "us-east-1 made s",
		local + "AWS_PROFILE=role":                                                          "arn:role-for-team-key",
		local + "AWS_WEB_IDENTITY_TOKEN_FILE=token AWS_ROLE_ARN=arn:web":                    "arn:web-for-jwt",

		local + "AWS_PROFILE=broken":                  "credential_process failed",
		local + "AWS_PROFILE=loop":                    "needs a source_profile",
		local + "AWS_PROFILE=missing":                 "no AWS profile named missing",
		local + "AWS_ACCESS_KEY_ID=k":                 "only half",
		local + "AWS_SHARED_CREDENTIALS_FILE=missing": "there are no credentials",
		local + "AWS_SHARED_CREDENTIALS_FILE=garbled": "not a valid AWS profile file",
		local + "AWS_CA_BUNDLE=token":                 "holds no certificate",
		local + "AWS_MAX_ATTEMPTS=0":                  "not a positive number",
		"AWS_ENDPOINT_URL=127.0.0.1:2":                "malformed",
		"AWS_ENDPOINT_URL=http://u:hunter2@127.0.0.1": "malformed",
	} {
		conf, err := Load(t.Context(), append(strings.Fields(env),
			"HOME="+home, "PWD="+home, "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL_STS="+sts.URL))
		got := fmt.Sprint(err)
		if err == nil {
			keys, err := conf.Credentials.GetWithContext(nil)
			disktest.Must(t, err)
			got = fmt.Sprintln(conf.Endpoint, conf.Region, keys.AccessKeyID, keys.SecretAccessKey)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s:\n got %s\nwant %s", env, got, want)
		}
	}
}
