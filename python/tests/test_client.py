"""Tests against the real programs, which must be on PATH.

They use the store in $SNAPFS_STORE. "go test ./integration/linking" sets all up.
"""

import json
import os
import pathlib
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import unittest

import snapfs


def listed(changes):
    return [(change.status, change.path) for change in changes]


class SandboxTest(unittest.TestCase):
    def setUp(self):
        self.assertIn("SNAPFS_STORE", os.environ, "name a throw-away store")
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = pathlib.Path(scratch.name).resolve()
        self.source = self.scratch / "project"
        (self.source / "sub").mkdir(parents=True)
        (self.source / "a").write_text("one\n")
        self.box = snapfs.create_sandbox("res-1", self.source, "snapshot")
        self.addCleanup(self.box.cleanup)

    def test_commit_to_a_branch(self):
        def git(*args):
            return subprocess.check_output(["git", "-C", self.source, *args], text=True)

        git("init", "-q")
        git("config", "user.name", "Ada")
        git("config", "user.email", "ada@example.com")
        self.box.update()
        self.box.write("b", "two\n")
        with self.assertRaises(snapfs.InvalidError):
            self.box.commit(branch="")
        outcome = self.box.commit(branch="work", message="Add b")
        self.assertEqual(outcome.git, ("1 commit on work (new branch)",))
        self.assertEqual(
            git("log", "--format=%H %s", "work"), f"{outcome.branch.commit} Add b\n"
        )
        self.assertFalse((self.source / "b").exists())

    def test_shell_tool_is_checkpointed_diffed_and_rolled_back(self):
        before = self.box.checkpoint("start", tags=["start"])
        result = self.box.run(
            'cat >>../a; echo "$WORD" >b; pwd; echo oops >&2; exit 3',
            cwd="sub",
            env={"WORD": "hi"},
            input=b"two\n",
            tool="shell",
        )
        self.assertEqual(result.exit_code, 3)
        self.assertEqual(result.stdout, f"{self.source}/sub\n".encode())
        self.assertEqual(result.stderr, b"oops\n")
        step = result.checkpoint
        self.assertEqual((step.kind, step.tool, step.cwd), ("step", "shell", "sub"))
        want = [("modified", "a"), ("added", "sub/b")]
        self.assertEqual(listed(result.changes), want)
        self.assertEqual(listed(self.box.diff(before).changes), want)
        self.assertIn(b"+two\n", self.box.patch(paths=["a"]))
        self.assertEqual(self.box.read("sub/b"), b"hi\n")

        self.box.rollback()
        self.assertEqual(self.box.diff().changes, ())
        self.assertEqual(self.box.read("a", step), b"one\ntwo\n")
        self.box.restore_checkpoint(step)
        self.assertEqual(self.box.read("a"), b"one\ntwo\n")
        self.assertEqual((self.source / "a").read_text(), "one\n")
        self.assertEqual([c.number for c in self.box.log("sub/b")], [2, 3, 4])

    def test_turn_is_listed_diffed_and_undone(self):
        def report(event, **more):
            more.update(hook_event_name=event, cwd=self.box.path)
            hook = ["snapfs", "hook", "claude", "--deadline", "1m"]
            subprocess.run(hook, input=json.dumps(more).encode(), check=True)

        report("UserPromptSubmit", prompt="add b")
        report("PreToolUse", tool_name="Bash")
        pathlib.Path(self.box.path, "b").write_text("new")
        report("PostToolUse", tool_name="Bash")
        (turn,) = self.box.turns()
        self.assertEqual(turn, snapfs.Turn(1, "claude", "add b", 1, 1))
        self.assertEqual(self.box.log()[1].turn, 1)
        self.assertEqual(listed(self.box.changes_of_turn(turn)), [("added", "b")])
        self.assertRaises(snapfs.NotFoundError, self.box.undo_turn, "")
        self.assertEqual(listed(self.box.undo_turn().changes), [("deleted", "b")])

    def test_function_tool_is_checkpointed_diffed_and_rolled_back(self):
        with self.box.step("edit", "append a line") as step:
            pathlib.Path(step.path, "a").write_text("one\ntwo\n")
        self.assertEqual((step.checkpoint.tool, step.checkpoint.exit_code), ("edit", 0))
        self.assertEqual(listed(step.changes), [("modified", "a")])
        self.assertEqual(listed(self.box.diff().changes), [("modified", "a")])
        self.box.rollback()
        self.assertEqual(pathlib.Path(self.box.path, "a").read_text(), "one\n")

    def test_failed_function_is_a_step_and_keeps_its_own_exception(self):
        with self.assertRaises(FileNotFoundError):
            with self.box.step("edit", rollback_on_failure=True) as step:
                os.remove(os.path.join(step.path, "a"))
                os.remove(os.path.join(step.path, "a"))
        self.assertEqual(step.checkpoint.exit_code, 1)
        self.assertEqual(listed(step.changes), [("deleted", "a")])
        self.assertEqual(self.box.read("a"), b"one\n")

    def test_killed_runner_still_leaves_a_step(self):
        script = f"""
import os, snapfs
with snapfs.Sandbox.open({self.box.name!r}).step("doomed") as step:
    open(step.path + "/left", "w").close()
    os.kill(os.getpid(), 9)
"""
        done = subprocess.run([sys.executable, "-c", script])
        self.assertEqual(done.returncode, -signal.SIGKILL)
        deadline = time.monotonic() + 30
        while self.box.log()[-1].tool != "doomed" and time.monotonic() < deadline:
            time.sleep(0.01)
        last = self.box.log()[-1]
        self.assertEqual((last.tool, last.exit_code), ("doomed", -1))
        self.assertEqual(listed(self.box.changes_of(last)), [("added", "left")])

    def test_a_tool_may_exit_as_snapfs_does(self):
        for status in 124, 125:
            result = self.box.run(f"exit {status}")
            self.assertEqual((result.exit_code, result.timed_out), (status, False))

    def test_timeout_and_undo(self):
        result = self.box.run("echo x >x; exec sleep 60", timeout=1.5)
        self.assertEqual((result.exit_code, result.timed_out), (124, True))
        self.box.write("y", "kept")
        self.assertEqual(listed(self.box.undo().changes), [("deleted", "x")])
        self.assertEqual(listed(self.box.diff().changes), [("added", "y")])

    def test_conflict_update_and_commit(self):
        self.assertEqual(self.box.write("a", "sandbox\n").status, "modified")
        (self.source / "a").write_text("source\n")
        with self.assertRaises(snapfs.ConflictError) as caught:
            self.box.commit()
        self.assertEqual([c.path for c in caught.exception.conflicts], ["a"])
        self.assertEqual([c.path for c in self.box.update().conflicts], ["a"])
        self.box.write("a", b"both\n")
        self.assertIsNone(self.box.commit(dry_run=True).checkpoint)
        self.assertEqual(self.box.commit().checkpoint.kind, "commit")
        self.assertEqual((self.source / "a").read_text(), "both\n")

    def test_names_of_any_bytes(self):
        for name in ["日本 &?#.txt", "new\nline", os.fsdecode(b"\xff"), "-n"]:
            self.assertEqual(self.box.write(name, b"\0\xff").path, name)
            self.assertEqual(self.box.read(name), b"\0\xff")
            self.assertEqual(
                listed(self.box.diff(paths=[name]).changes), [("added", name)]
            )

    def test_errors_have_kinds(self):
        os.symlink(self.scratch, os.path.join(self.box.path, "out"))
        for error, call in [
            (snapfs.NotFoundError, lambda: self.box.read("missing")),
            (snapfs.NotFoundError, lambda: self.box.restore_checkpoint(99)),
            (
                snapfs.NotFoundError,
                lambda: snapfs.create_sandbox("r", self.source, "nope"),
            ),
            (snapfs.InvalidError, lambda: self.box.write("../x", bytes(8 << 20))),
            (snapfs.InvalidError, lambda: self.box.write("out/x", b"")),
            (snapfs.InvalidError, lambda: self.box.run("true", cwd="out")),
            (snapfs.InvalidError, lambda: self.box.commit(paths=[])),
            (snapfs.InvalidError, lambda: self.box.restore_checkpoint(0, paths=[])),
            (snapfs.ExistsError, lambda: self.box.fork(self.box.name)),
            (snapfs.SnapfsError, lambda: self.box.run("true", allow_write=["/"])),
            (TypeError, lambda: self.box.write("a", None)),
            (TypeError, lambda: self.box.commit(paths="a")),
        ]:
            self.assertRaises(error, call)
        lost = snapfs.Client(self.scratch / "store", program="no-such-snapfs")
        self.assertRaises(snapfs.UnavailableError, lost.call, "list")

    def test_fork_and_cleanup(self):
        self.box.write("a", "changed")
        with self.box.fork("twin", at=0) as twin:
            self.assertEqual((twin.read("a"), twin.resource_id), (b"one\n", "res-1"))
            self.assertIn("twin", [s.name for s in snapfs.Sandbox.all()])
        twin.cleanup()
        self.assertRaises(snapfs.NotFoundError, snapfs.Sandbox.open, "twin")

    def test_second_cleanup_spares_a_namesake(self):
        self.box.cleanup()
        with snapfs.create_sandbox("res-2", self.source) as box:
            self.assertEqual(box.name, self.box.name)
            box.write("work", "kept")
            self.box.cleanup()
            self.assertRaises(snapfs.NotFoundError, self.box.write, "work", "")
            self.assertRaises(snapfs.NotFoundError, self.box.run, "rm work")
            self.assertEqual(snapfs.Sandbox.open(box.id).read("work"), b"kept")

    def test_daemon_comes_back_when_needed(self):
        self.box.write("a", "changed")
        subprocess.run(["snapfs", "daemon", "stop"], check=True, capture_output=True)
        self.assertEqual(self.box.run(["cat", "a"]).stdout, b"changed")

    def test_database(self):
        file = self.scratch / "shop.db"
        db = sqlite3.connect(file)
        db.executescript("create table t (n); insert into t values (1), (2)")
        db.close()
        with snapfs.create_sandbox("db", f"sqlite:{file}") as box:
            self.assertEqual(box.strategy, "transaction_rollback")
            self.assertEqual(box.write("", "delete from t").rows, 2)
            self.assertEqual(
                [c.statement for c in box.diff().changes], ["delete from t"]
            )
            box.rollback()
            self.assertEqual(
                json.loads(box.read("select count(*) from t"))["rows"], [[2]]
            )
