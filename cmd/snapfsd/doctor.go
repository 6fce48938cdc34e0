package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/doctor"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/ui/term"
	"github.com/snapfs-go/snapfs/internal/version"
)

func doctorCommand() *cobra.Command {
	var patient doctor.Patient
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check this machine and a store, for \"snapfs doctor\"",
		Example: "  snapfsd doctor --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if patient.Store, err = client.FindStore(patient.Store); err != nil {
				return err
			}
			findings := doctor.Examine(cmd.Context(), patient)
			out := term.Open(os.Stdout)
			p := render.New(out)
			if !asJSON {
				findings.Print(out)
			} else if err := p.JSON(findings); err != nil {
				return err
			}
			if err := p.Flush(); err != nil || findings.Failed() == 0 {
				return err
			}
			return fmt.Errorf("%s failed", phrase.Count(findings.Failed(), "check"))
		},
	}
	cmd.Flags().StringVar(&patient.Store, "store", "", "the store's `DIR`")
	cmd.Flags().StringVar(&patient.ClientVersion, "client", version.String(), "the `VERSION` of snapfs")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}
