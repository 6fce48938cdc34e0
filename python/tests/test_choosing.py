"""Hunks, and comparing and taking between sandboxes, against the real programs."""

import os
import pathlib
import tempfile
import unittest

import snapfs


class ChoosingTest(unittest.TestCase):
    def setUp(self):
        self.assertIn("SNAPFS_STORE", os.environ, "name a throw-away store")
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.source = pathlib.Path(scratch.name).resolve()
        (self.source / "f").write_bytes(b"1\n2\n3\n")
        self.box = snapfs.create_sandbox("res-1", self.source, "snapshot")
        self.addCleanup(self.box.cleanup)

    def test_hunks_are_committed_and_dropped(self):
        self.box.write("f", b"\xe9\n2\ndebug\n")
        (hunk,) = self.box.hunks(context=0)
        wanted, debug = hunk.parts
        self.assertTrue(wanted.patch.endswith(b"@@ -1 +1 @@\n-1\n+\xe9\n"))
        for call in self.box.commit, self.box.rollback:
            with self.assertRaises(snapfs.InvalidError):
                call(hunks=[])
        self.box.rollback(hunks=[debug.id])
        with self.assertRaises(snapfs.ConflictError):
            self.box.commit(hunks=[hunk])
        self.box.commit(hunks=[wanted])
        self.assertEqual((self.source / "f").read_bytes(), b"\xe9\n2\n3\n")

    def test_a_file_is_taken_from_another_attempt(self):
        with self.box.fork("another-attempt") as other:
            other.write("f", " 1\n2\n3\n")
            other.write("g.py", "new\n")
            for options in {"globs": ["*.py"]}, {"ignore_space": True}:
                changes = other.diff(against=self.box, **options).changes
                self.assertEqual([change.path for change in changes], ["g.py"])
            self.box.take(other, paths=["g.py"])
            self.assertNotIn(b"g.py", self.box.patch(against=other.name))
        self.box.undo()
        self.assertEqual(self.box.diff().changes, ())
