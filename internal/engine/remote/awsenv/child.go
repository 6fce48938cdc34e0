package awsenv

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/sys/helper"
)

const (
	// childName is the name under which a copy of this program finds the
	// settings for S3, and does nothing else.
	childName = "snapfs-aws-credentials"
	// answerFD is the child's pipe to its parent. A runner's own init functions
	// may print to the standard streams.
	answerFD = 3
	// childWait leaves time for a credential_process that has the user log in.
	childWait = 5 * time.Minute
)

// settings is what the SDK found. A zero value was not set.
type settings struct {
	Endpoint, Region string
	Attempts         int
	// Certificates holds the CA bundle as PEM.
	Certificates []byte
	Keys         credentials.Value
	Origin       string
}

// answer is all that the child says.
type answer struct {
	Settings settings
	Failure  *api.Error
}

// askChild runs the SDK with env as its whole environment.
func askChild(ctx context.Context, env []string) (settings, error) {
	limited, cancel := context.WithTimeout(ctx, childWait)
	defer cancel()
	said, err := runChild(limited, env)
	switch {
	case ctx.Err() != nil:
		return settings{}, ctx.Err()
	case err != nil && limited.Err() != nil:
		return settings{}, api.Errorf(api.ErrUnavailable, "no credentials for S3 came within %v\nCheck the profile's credential_process, or its service.", childWait)
	case err != nil:
		return settings{}, api.Errorf(api.ErrFailed, "the copy of this program that finds the credentials for S3 failed: %w", err)
	case said.Failure != nil:
		return settings{}, said.Failure
	}
	return said.Settings, nil
}

func runChild(ctx context.Context, env []string) (said answer, err error) {
	self := "/proc/self/exe" // which outlasts an upgrade of the program's file
	if runtime.GOOS != "linux" {
		if self, err = os.Executable(); err != nil {
			return said, err
		}
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return said, err
	}
	defer reader.Close()
	env = append([]string{}, env...) // nil would stand for this process's
	// The child enters the caller's directory by itself. That may lie in a mount
	// of this process, which must not wait for itself while it forks.
	cmd := environ.Command(ctx, "/", env, self)
	cmd.Args = []string{childName}
	cmd.ExtraFiles = []*os.File{writer}
	// A credential_process ends with the child, as a member of its group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = cmd.Start()
	_ = writer.Close() // nothing was written to it here
	if err != nil {
		return said, err
	}
	err = json.NewDecoder(reader).Decode(&said)
	if ended := cmd.Wait(); err != nil && ended != nil {
		return said, ended
	}
	return said, err
}

func init() {
	if helper.Is(childName, 0) {
		helper.Run(answerParent)
	}
}

func answerParent() (status int) {
	syscall.CloseOnExec(answerFD)
	// The parent may die, and then cannot keep the time.
	time.AfterFunc(childWait+time.Second, func() { _ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) })
	// Only relative paths need the directory, which the caller may have deleted.
	_ = os.Chdir(os.Getenv("PWD"))
	_ = json.NewEncoder(os.NewFile(answerFD, "answer")).Encode(answerOf(resolve(context.Background()))) // The parent reports a lack of it.
	return 0
}

func answerOf(found settings, err error) answer {
	if err == nil {
		return answer{Settings: found}
	}
	if known, ok := errors.AsType[*api.Error](err); ok {
		return answer{Failure: known}
	}
	return answer{Failure: api.Errorf(api.ErrFailed, "%w", err)}
}
