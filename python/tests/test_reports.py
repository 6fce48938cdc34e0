"""Tests of status, export, sql and the store's upkeep, against the real programs."""

import datetime
import io
import os
import pathlib
import subprocess
import tarfile
import tempfile
import unittest

import snapfs


class ReportsTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = pathlib.Path(scratch.name).resolve()
        # The store is this test's own, since gc reaches all of a store's sandboxes.
        self.client = snapfs.Client(self.scratch / "store")
        stop = ["snapfs", "--store", self.client.store, "daemon", "stop"]
        self.addCleanup(subprocess.run, stop, check=True, capture_output=True)

    def test_status_log_export_and_gc(self):
        source = self.scratch / "project"
        source.mkdir()
        (source / ".gitignore").write_text("*.txt\n")
        box = snapfs.create_sandbox("res-1", source, client=self.client)
        for name in "one.go", "notes.txt", "sub/two.go":
            box.write(name, name)
            box.checkpoint()
        box.write("unsaved", "")
        (source / "theirs").touch()
        status = box.status()
        self.assertEqual((status.head, status.uncommitted, status.folded), (3, 3, 1))
        self.assertTrue(status.unsaved and status.source_moved and status.mounted)
        self.assertEqual(box.environment().name, "host")
        self.assertEqual([c.number for c in box.log(globs=["*.go"])], [1, 3])
        self.assertEqual([c.number for c in box.log(until=2, limit=2)], [1, 2])

        box.export(1, self.scratch / "out")
        self.assertEqual(
            sorted(os.listdir(self.scratch / "out")), [".gitignore", "one.go"]
        )
        with self.assertRaises(snapfs.InvalidError):
            box.export(1, "")
        archive = io.BytesIO()
        box.export_tar(2, archive)
        archive.seek(0)
        with tarfile.open(fileobj=archive) as tar:
            self.assertEqual(tar.extractfile("notes.txt").read(), b"notes.txt")

        box.unmount()
        self.assertFalse(box.status().mounted)
        box.mount()
        self.assertTrue(pathlib.Path(box.path, "one.go").exists())

        self.assertEqual(self.client.gc().pruned, 0)
        self.assertGreater(self.client.gc(older_than=datetime.timedelta()).pruned, 0)
        self.assertEqual(self.client.fsck(read_data=True).problems, ())

    def test_sql(self):
        (self.scratch / "db").touch()
        address = f"sqlite:{self.scratch}/db"
        with snapfs.create_sandbox("db", address, client=self.client) as box:
            box.sql("CREATE TABLE t (n)")
            inserted = box.sql("INSERT INTO t VALUES (1), (NULL)", message="fill")
            self.assertEqual(inserted.rows_affected, 2)
            self.assertEqual(box.log()[inserted.step].message, "fill")
            rows = box.sql("SELECT n FROM t")
            self.assertEqual((rows.columns, rows.rows), (("n",), ((1,), (None,))))
