package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/bench"
	"github.com/snapfs-go/snapfs/internal/ui/benchflags"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

func benchCommand() *cobra.Command {
	var flags benchflags.Flags
	var program string
	var asJSON bool
	cmd := benchflags.Command(&flags)
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.Flags().StringVar(&program, "program", "snapfs", "the `PATH` of the snapfs to measure")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts := bench.Options{
			Program: program, Effort: bench.Quick(), Image: flags.Image, Repository: flags.Repository,
			Rows:    strings.FieldsFunc(flags.Rows, func(r rune) bool { return r == ',' || r == ' ' }),
			Scratch: cmp.Or(flags.Scratch, os.Getenv("TMPDIR"), "/var/tmp"), // /tmp is often in memory
			Engine:  cmp.Or(flags.Engine, os.Getenv("DOCKER_HOST")),
		}
		if len(args) > 0 {
			opts.Project = args[0]
		}
		if flags.Full {
			opts.Effort = bench.Full()
		}
		return runBench(cmd.Context(), opts, flags.Out, asJSON)
	}
	return cmd
}

func runBench(ctx context.Context, opts bench.Options, out string, asJSON bool) error {
	if out != "" {
		if err := os.MkdirAll(out, 0o777); err != nil {
			return fmt.Errorf("cannot write the figures: %w", err)
		}
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	console := term.Console{Stream: term.Open(os.Stderr)}
	found, err := bench.Run(notify.To(ctx, console.Listener()), opts)
	if err != nil {
		return err
	}
	var table bytes.Buffer
	data, err := json.MarshalIndent(found, "", "  ")
	if err = errors.Join(err, found.WriteTable(&table)); err != nil {
		return err
	}
	data = append(data, '\n')
	if asJSON {
		_, err = os.Stdout.Write(data)
	} else {
		_, err = os.Stdout.Write(table.Bytes())
	}
	if out == "" {
		return err
	}
	for name, content := range map[string][]byte{"bench.txt": table.Bytes(), "bench.json": data, "bench.svg": found.Plot()} {
		if content != nil {
			err = errors.Join(err, os.WriteFile(filepath.Join(out, name), content, 0o666))
		}
	}
	return err
}
