package server

import (
	"github.com/snapfs-go/snapfs/internal/engine"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Start serves an engine's calls until [Server.Close].
func Start(e *engine.Engine, opts Options) (*Server, error) {
	opts.mayStop = e.ReadyToClose
	opts.watches = e.Watches
	opts.translate = e.Translate
	return listen(e.Dir(), []route{
		plain(api.CallCreate, e.Create),
		plain(api.CallMount, e.Mount),
		plain(api.CallUnmount, e.Unmount),
		plain(api.CallFork, e.Fork),
		plain(api.CallList, e.List),
		plain(api.CallLocate, e.Locate),
		plain(api.CallStatus, e.Status),
		plain(api.CallRemove, e.Remove),
		plain(api.CallStrategies, e.Strategies),
		plain(api.CallProject, e.Projects().List),
		plain(api.CallUse, e.Projects().Use),
		waiting(api.CallEvents, e.Events),

		plain(api.CallComment, e.Notes().Comment),
		plain(api.CallComments, e.Notes().Comments),
		plain(api.CallWithdraw, e.Notes().Withdraw),
		plain(api.CallMarks, e.Notes().Marks),
		plain(api.CallTag, e.Notes().Tag),

		plain(api.CallCheckpoint, e.Checkpoint),
		plain(api.CallRestore, e.Restore),
		plain(api.CallUndo, e.Undo),
		plain(api.CallCommit, e.Commit),
		plain(api.CallUpdate, e.Update),
		plain(api.CallTake, e.Take),
		plain(api.CallLog, e.Log),
		plain(api.CallTurns, e.Turns),
		plain(api.CallShow, e.Show),
		plain(api.CallDiff, e.Diff),
		plain(api.CallBlame, e.Blame),
		plain(api.CallBisect, e.Bisect),
		holding(api.CallBeginStep, e),
		plain(api.CallEndStep, e.EndStep),
		plain(api.CallEnvironment, e.Environment),
		executing(api.CallExec, e.Exec),
		plain(api.CallSQL, e.SQL),
		plain(api.CallHook, e.Hook),
		plain(api.CallExport, e.Export),

		download(api.CallPatch, e.Patch),
		download(api.CallRead, e.Read),
		download(api.CallTar, e.Tar),
		upload(api.CallWrite, e.Write),

		plain(api.CallPush, e.Push),
		plain(api.CallPull, e.Pull),
		plain(api.CallListRemote, e.ListRemote),

		plain(api.CallCheck, e.Check),
		plain(api.CallCollect, e.Collect),
	}, opts)
}
