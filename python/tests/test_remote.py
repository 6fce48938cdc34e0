"""Pushes and pulls against the real programs; see test_client.py."""

import os
import pathlib
import tempfile
import unittest

import snapfs


class RemoteTest(unittest.TestCase):
    def test_work_goes_out_and_comes_back(self):
        self.assertIn("SNAPFS_STORE", os.environ, "name a throw-away store")
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        root = pathlib.Path(scratch.name).resolve()
        (root / "project").mkdir()
        remote = snapfs.Remote(root / "remote")

        with snapfs.create_sandbox("res", root / "project", name="out") as box:
            box.write(".env", "TOKEN=1\n")
            with self.assertLogs("snapfs") as heard:
                pushed = remote.push(box)
            self.assertIn(".env", heard.output[0])
            self.assertEqual((pushed.head, pushed.up_to_date), (1, False))
            self.assertEqual([s.name for s in remote.sandboxes()], ["out"])

            with remote.pull("out", local_name="job").sandbox as job:
                job.write("result", "done\n")
                self.assertRaises(snapfs.UnsupportedError, job.commit)
                with self.assertLogs("snapfs"):
                    remote.push(job)
            with remote.pull("job", source=root / "project").sandbox as back:
                back.commit()
            self.assertEqual((root / "project/result").read_text(), "done\n")

            for typo in ("", "me@host:sandboxes"):
                self.assertRaises(snapfs.InvalidError, snapfs.Remote(typo).push, box)

    def test_only_the_given_variables_count(self):
        environ = {
            "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "test",
        }
        with self.assertRaisesRegex(snapfs.SnapfsError, "only half"):
            snapfs.Remote("s3://bucket", environ=environ).sandboxes()

    def test_a_key_in_place_of_its_file_is_not_shown(self):
        with self.assertRaisesRegex(snapfs.InvalidError, "key itself") as caught:
            snapfs.Remote("remote", key_file="AGE-SECRET-KEY-1XYZ").sandboxes()
        self.assertNotIn("1XYZ", str(caught.exception))
