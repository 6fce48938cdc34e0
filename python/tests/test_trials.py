"""Blame, bisect and checked commits, against the real programs."""

import os
import pathlib
import tempfile
import unittest

import snapfs


class TrialTest(unittest.TestCase):
    def setUp(self):
        self.assertIn("SNAPFS_STORE", os.environ, "name a throw-away store")
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.source = pathlib.Path(scratch.name).resolve()
        (self.source / "a").write_text("one\n")
        self.box = snapfs.create_sandbox("trials", self.source, "snapshot")
        self.addCleanup(self.box.cleanup)
        for line in ("two", "bug", "four"):
            self.box.run(f"echo {line} >>a; touch {line}")

    def test_finding_the_step(self):
        line = self.box.blame("a")[2]
        self.assertEqual((line.line, line.text, line.checkpoint.number), (3, "bug", 2))
        ran = self.box.run_at(1, "cat a; exit $CODE", env={"CODE": "125"})
        self.assertEqual((ran.exit_code, ran.stdout), (125, b"one\ntwo\n"))
        with self.assertRaisesRegex(snapfs.SnapfsError, "no revision 9"):
            self.box.run_at(9, "true")
        self.assertEqual(self.box.bisect("! grep bug a", good=1).number, 2)

    def test_checked_commit(self):
        with self.assertRaisesRegex(snapfs.SnapfsError, "check failed"):
            self.box.commit(check="! grep bug a")
        with self.assertRaises(snapfs.InvalidError):
            self.box.commit(check="true", paths=[])
        plan = self.box.commit(paths=["two"], dry_run=True).plan
        with self.assertRaises(snapfs.ConflictError):
            self.box.commit(check="true", plan=plan)
        self.box.commit(check="! grep bug a", paths=["two"], plan=plan)
        self.assertEqual(sorted(os.listdir(self.source)), ["a", "two"])
