package bench

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"text/tabwriter"

	"github.com/snapfs-go/snapfs/internal/ui/term"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// WriteTable writes the report for people.
func (r *Report) WriteTable(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	m := r.Machine
	fmt.Fprintf(w, "snapfs %s on %s, %d cores, %s, %s, load %s\n", m.Snapfs, m.CPU, m.Cores, m.Kernel, m.Filesystem, m.Load)
	fmt.Fprintf(w, "Project: %s, %d files, %s. Large file: %s.\n", term.Visible(r.Project.Name), r.Project.Files, units.Bytes(r.Project.Bytes), units.Bytes(r.LargeBytes))

	last := ""
	for i, result := range r.Results {
		if i == 0 {
			fmt.Fprint(w, "\nWORK\tCONTESTANT\tP50\tP99\tOVER SNAPFS\tSAMPLES\n")
		}
		work, ratio := title(result.Work, result.Size), ""
		if work == last {
			work = ""
		} else {
			last = work
		}
		if result.Contestant != bySnapfs && result.Ratio > 0 {
			ratio = quantity(result.Ratio, "")
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%d\n", work, result.Contestant, quantity(result.P50, result.Unit), quantity(result.P99, result.Unit), ratio, len(result.Samples))
	}
	for i, v := range r.Targets {
		if i == 0 {
			fmt.Fprint(w, "\nWORK\tTARGET (for --full on Go's src)\tMEASURED\tMET\n")
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", v.Work, v.Target, quantity(v.Measured, v.Unit), map[bool]string{true: "yes", false: "NO"}[v.Met])
	}
	for i, s := range r.Skipped {
		if i == 0 {
			fmt.Fprint(w, "\nSKIPPED\tREASON\n")
		}
		fmt.Fprintf(w, "%s\t%s\n", s.What, term.Visible(s.Reason))
	}
	return w.Flush()
}

func quantity(x float64, unit string) string {
	switch {
	case unit == unitBytes:
		return units.Bytes(int64(x))
	case unit == unitSeconds && x < 1:
		return threeDigits(x*1000) + " ms"
	case unit == unitSeconds:
		return threeDigits(x) + " s"
	}
	return threeDigits(x) + "x"
}

func threeDigits(x float64) string {
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Log10(max(x, 1)))), 64)
}
