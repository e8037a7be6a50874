from pathlib import Path

from maryada.runs.checkpoint_deletion import delete_checkpoints
from maryada.training.checkpoint_files import CheckpointFiles, get_checkpoint_path, load_newest_checkpoint


def test_files_are_truncated_before_they_are_unlinked(monkeypatch):
    sizes, unlink = {}, Path.unlink

    def record_size(path, **options):
        if path.exists():
            sizes[path.name] = path.stat().st_size
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", record_size)
    directory = Path("checkpoints")
    paths = [get_checkpoint_path(directory, step) for step in range(3)]
    for path in paths:
        CheckpointFiles(directory).save_checkpoint({}, path)
    paths[2].write_bytes(b"corrupt")
    assert load_newest_checkpoint(directory)[0] == paths[1]
    delete_checkpoints(directory)
    assert sizes == {path.name: 0 for path in paths} and not directory.exists()


def test_linked_files_keep_their_contents():
    directory = Path("checkpoints")
    directory.mkdir()
    for name in ("hard", "symbolic"):
        Path(name).write_text("backup")
    (directory / "a.ckpt").hardlink_to("hard")
    (directory / "b.ckpt").symlink_to(Path("symbolic").resolve())
    for _ in range(2):
        delete_checkpoints(directory)
    assert Path("hard").read_text() == Path("symbolic").read_text() == "backup" and not directory.exists()
