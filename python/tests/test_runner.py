"""Tests of snapfs.runner, against the real programs."""

import dataclasses
import os
import pathlib
import tempfile
import types
import unittest
from unittest import mock

import snapfs
from snapfs.runner import DiffEntry, SnapshotStrategy


class RunnerTest(unittest.TestCase):
    def setUp(self):
        self.assertIn("SNAPFS_STORE", os.environ, "name a throw-away store")
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.source = pathlib.Path(scratch.name).resolve()
        for name in "a", "gone", "moved", "link":
            (self.source / name).write_text(name)
        self.strategy = SnapshotStrategy()
        self.ref = self.create(self.source)
        self.work = pathlib.Path(self.ref.path)

    def create(self, resource):
        ref = self.strategy.create("plan 1", resource)
        self.addCleanup(self.strategy.cleanup, ref)
        return ref

    def test_any_string_names_a_checkpoint(self):
        names = ["base", "0", "1", "", " ", "-x", "a/b", "A/B", "é\n\0", "\ud800"]
        names += ["commit", "x" * 5000, "x" * 5001]
        for number, name in enumerate(names):
            self.strategy.write(self.ref, "a", b"replaced by the next")
            self.assertIsNone(self.strategy.checkpoint(self.ref, name))
            self.strategy.write(self.ref, "a", str(number))
            self.strategy.checkpoint(self.ref, name)
        for number, name in enumerate(names):
            SnapshotStrategy().restore_checkpoint(self.ref.sandbox_id, name)
            self.assertEqual((self.work / "a").read_text(), str(number))
        with self.assertRaisesRegex(snapfs.NotFoundError, "no checkpoint '2'"):
            self.strategy.restore_checkpoint(self.ref, "2")

    def test_resources_and_refs_in_every_form(self):
        for resource in (
            str(self.source),
            {"resource_id": "res-1", "original_path": self.source},
            types.SimpleNamespace(path=None, location=str(self.source)),
        ):
            ref = dataclasses.asdict(self.create(resource))
            self.assertEqual(self.strategy.read(ref, "a"), b"a")
        for resource in "", None, {"path": ""}, object():
            with self.assertRaisesRegex(snapfs.InvalidError, "original_path"):
                self.create(resource)
        for ref in "", None, {}:
            with self.assertRaisesRegex(snapfs.InvalidError, "sandbox_id"):
                self.strategy.cleanup(ref)
        (self.source / "db").touch()
        with self.assertRaises(snapfs.UnsupportedError):
            self.create(f"sqlite:{self.source}/db")

    def test_entries_have_both_contents(self):
        written = [
            DiffEntry("a", "modified", b"a", b"\0\xff"),
            DiffEntry("empty", "added", None, b""),
        ]
        for entry in written:
            got = self.strategy.write(self.ref, entry.path, entry.after)
            self.assertEqual(got, entry)
        (self.work / "gone").unlink()
        (self.work / "link").unlink()
        (self.work / "link").symlink_to("empty")
        (self.work / "moved").rename(self.work / "new")
        want = written + [
            DiffEntry("gone", "deleted", b"gone", None),
            DiffEntry("link", "modified", b"link", b"empty"),
            DiffEntry("moved", "deleted", b"moved", None),
            DiffEntry("new", "added", None, b"moved"),
        ]
        view = self.strategy.diff(self.ref)
        self.assertEqual((view.sandbox_id, view.entries), (self.ref.sandbox_id, want))
        with mock.patch("snapfs.runner._MAX_CONTENT", 4):
            self.assertEqual(self.strategy.diff(self.ref).entries, want)
        with self.assertRaises(FileNotFoundError):
            self.strategy.read(self.ref, "gone")
        self.strategy.rollback(self.ref)
        self.assertEqual(self.strategy.diff(self.ref).entries, [])

    def test_a_conflict_changes_nothing(self):
        self.strategy.write(self.ref, "a", b"ours")
        (self.source / "a").write_text("theirs")
        with self.assertRaises(snapfs.ConflictError):
            self.strategy.commit(self.ref)
        self.strategy.cleanup(self.ref)
        self.assertEqual((self.source / "a").read_text(), "theirs")
