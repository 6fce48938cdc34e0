package durability

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// Each runs in the mount for about $TIME seconds, and fails if it finds a fault.
var stresses = map[string]string{
	"fio": `
		common="--size=64M --verify=crc32c --verify_fatal=1 --verify_state_save=0 --end_fsync=1"
		for ((end = SECONDS + TIME, seed = 1; SECONDS < end; seed++)); do
			fio $common --randseed=$seed \
				--name=random --rw=randwrite --bsrange=512-128k --bs_unaligned=1 --fsync=64 \
				--name=mapped --rw=randwrite --bs=16k --ioengine=mmap \
				--name=sequential --rw=write --bs=1M >"$T/fio"
			sha256sum random.* mapped.* sequential.* >"$T/sums"
			# The kernel's cache may have answered, so ask the store as well.
			while read -r sum file; do
				[ "$(snapfs cat "$file" | sha256sum)" = "$sum  -" ]
			done <"$T/sums"
		done
		echo "$((seed - 1)) rounds"`,
	"stress-ng": `
		stress-ng --verify --temp-path . --timeout "$TIME" --metrics-brief \
			--dentry 1 --dir 1 --dir-dirs 2048 --rename 1 --symlink 1 --xattr 1 \
			--fallocate 1 --fallocate-bytes 32M --flock 1 --lockf 1 2>&1 | tee "$T/log"
		! grep -E 'fail:|error:|skipp' "$T/log"`,
	"dbench": `
		dbench --directory . --timelimit "$TIME" --fsync 4 >"$T/log" 2>&1 || { tail "$T/log"; exit 1; }
		if grep -E 'ERROR|failed' "$T/log" | grep -v 'barrier semaphore'; then exit 1; fi
		grep Throughput "$T/log"`,
	"sqlite3": `
		sql() { sqlite3 -bail -cmd '.timeout 60000' "$@"; }
		for mode in wal delete; do sql $mode.db "pragma journal_mode=$mode; create table t(writer, data)" >/dev/null; done
		for writer in wal:1 wal:2 wal:3 delete:1 delete:2; do
			for ((end = SECONDS + TIME; SECONDS < end; )); do
				sql ${writer%:*}.db "pragma mmap_size=100000000; pragma synchronous=full;
					insert into t values('$writer', randomblob(5000)); update t set data=randomblob(3000) where rowid=abs(random())%50" >/dev/null
				echo >>"$T/${writer%:*}.rows"
			done &
			writers+=($!)
		done
		for pid in "${writers[@]}"; do wait "$pid"; done
		last=$(snapfs checkpoint)
		for mode in wal delete; do
			[ "$(sql $mode.db 'select count(*) from t')" = "$(wc -l <"$T/$mode.rows")" ]
			echo "$mode: $(wc -l <"$T/$mode.rows") rows"
		done
		for ((n = last; n > 0; n -= last / 10 + 1)); do
			snapfs export $n "$T/at$n"
			for mode in wal delete; do [ "$(sql "$T/at$n/$mode.db" 'pragma integrity_check')" = ok ]; done
		done`,
}

func TestStress(t *testing.T) {
	seconds := setting(t, "SNAPFS_TEST_STRESS", 0)
	if seconds == 0 {
		t.Skip("make stress runs it")
	}
	for _, tool := range slices.Sorted(maps.Keys(stresses)) {
		t.Run(tool, func(t *testing.T) {
			testenv.Program(t, tool, tool)
			w := clitest.New(t)
			w.Snapfs("mount", w.Source, w.Mount)
			pid := w.DaemonPID()
			collect := []string{"gc", "--older-than", "5s"}
			if tool == "sqlite3" {
				collect = collect[:1] // its checkpoints are looked at
			}
			var over atomic.Bool
			var beside sync.WaitGroup
			for _, command := range [][]string{{"checkpoint"}, collect} {
				beside.Go(func() {
					count := 0
					for ; !over.Load(); count++ {
						if r := w.In(w.Mount).Try("snapfs", command...); r.Code != 0 {
							t.Errorf("snapfs %s: %s", command, r.Stderr)
							return
						}
					}
					t.Logf("beside it, %d times snapfs %s", count, strings.Join(command, " "))
				})
			}
			defer beside.Wait()
			defer over.Store(true)
			t.Log(w.In(w.Mount).With(fmt.Sprint("TIME=", seconds)).Sh(stresses[tool]))
			equal(t, "the daemon", w.DaemonPID(), pid)
		})
	}
}
