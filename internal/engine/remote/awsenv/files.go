package awsenv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// profileFile is one of the two files that hold profiles. It is read here
// because the SDK passes silently over a file that it cannot read, and over a
// first section that follows a byte order mark.
type profileFile struct {
	// path is empty if there is no home directory to look in.
	path string
	text []byte
}

func readProfileFile(variable, name string) (profileFile, error) {
	path := cmp.Or(os.Getenv(variable), "~/.aws/"+name)
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if os.Getenv("HOME") == "" {
			return profileFile{}, nil
		}
		path = filepath.Join(os.Getenv("HOME"), rest)
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return profileFile{}, api.Errorf(api.ErrFailed, "cannot read AWS's %s file: %w", name, err)
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n")) // Either ends a line for AWS's command line.
	// The SDK would strip the outer quotes from a command such as "my program" "my argument".
	quotedCommand := regexp.MustCompile(`(?im)^([ \t]*credential_process[ \t]*[=:][ \t]*)(["'])`)
	return profileFile{path, quotedCommand.ReplaceAll(text, []byte("${1}exec $2"))}, err
}

// open returns a pipe that gives the text, which so never reaches a disk.
func (f profileFile) open() (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = writer.Write(f.text) // It fails only if nobody reads.
		_ = writer.Close()
	}()
	return reader, nil
}

// profileFiles are the config file and the credentials file.
type profileFiles struct{ config, secrets profileFile }

func readProfileFiles() (files profileFiles, err error) {
	if files.config, err = readProfileFile("AWS_CONFIG_FILE", "config"); err != nil {
		return files, err
	}
	files.secrets, err = readProfileFile("AWS_SHARED_CREDENTIALS_FILE", "credentials")
	return files, err
}

// load has the SDK read the files and the variables. It asks for no credentials yet.
func (f profileFiles) load(ctx context.Context, options ...func(*config.LoadOptions) error) (aws.Config, error) {
	configPipe, err := f.config.open()
	if err != nil {
		return aws.Config{}, err
	}
	defer configPipe.Close()
	secretsPipe, err := f.secrets.open()
	if err != nil {
		return aws.Config{}, err
	}
	defer secretsPipe.Close()
	paths := func(pipe *os.File) []string { return []string{fmt.Sprint("/dev/fd/", pipe.Fd())} }
	return config.LoadDefaultConfig(ctx, append(options,
		config.WithSharedConfigFiles(paths(configPipe)), config.WithSharedCredentialsFiles(paths(secretsPipe)),
		// The mode "auto" would ask the instance's metadata service where it is.
		config.WithDefaultsMode(aws.DefaultsModeLegacy))...)
}
