"""Tests of comments, marks, tags, attempts and events, against the real programs."""

import os
import pathlib
import tempfile
import unittest

import snapfs


class NotesTest(unittest.TestCase):
    def test_notes_and_their_events(self):
        self.assertIn("SNAPFS_STORE", os.environ, "name a throw-away store")
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        pathlib.Path(scratch.name, "a").write_text("one\ntwo\n")
        box = snapfs.create_sandbox("res-1", scratch.name, "snapshot", name="noted")
        self.addCleanup(box.cleanup)
        stream = snapfs.events(sandbox=box.id)
        reset = next(stream)
        self.assertEqual(reset.kind, "reset")

        comment = box.comment("a", "why?", line=2)
        self.assertEqual((comment.path, comment.quote), ("a", ("two",)))
        self.assertEqual(box.comments(), [comment])
        box.withdraw(comment.id)
        self.assertEqual(box.comments(), [])
        self.assertEqual(box.tag("start", 0).tags, ("start",))
        box.marks(viewed={"a": "seen"}, reviewed=0)
        self.assertEqual(box.marks(), snapfs.Marks({"a": "seen"}, 0))
        kinds = ["comments", "comments", "tag", "marks"]
        self.assertEqual([next(stream).kind for _ in kinds], kinds)
        again = snapfs.events(reset.cursor, sandbox=box.id, follow=False)
        self.assertEqual([event.kind for event in again], kinds)

        with box.fork("noted-too") as fork:
            box.write("a", "mine\n")
            fork.write("a", "theirs\n")
            second = box.attempts()[1]
        self.assertEqual((second.parent, second.lines_deleted), ("noted", 2))
        self.assertEqual(second.overlaps, {"noted": ("a",)})
