import pytest

from holdwater.io import cgroups

VERSION_2 = {
    "self": "0::/slurm/job/step\n",
    "slurm/memory.max": "max\n",
    "slurm/job/memory.max": "3000\n",
    "slurm/job/step/memory.max": "9000\n",
    "slurm/cpu.max": "150000 100000\n",
    "slurm/job/step/cpu.max": "max 100000\n",
}
# In a container the mount is the group itself, whatever the host calls it.
VERSION_1 = {
    "self": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n",
    "memory/memory.limit_in_bytes": "3000\n",
    "cpu/cpu.cfs_quota_us": "150000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "cpu/docker/cpu.cfs_quota_us": "-1\n",
    "cpu/docker/cpu.cfs_period_us": "100000\n",
}


@pytest.mark.parametrize(
    ("files", "limits"),
    [(VERSION_2, (3_000, 1.5)), (VERSION_1, (3_000, 1.5)), ({}, (float("inf"), float("inf")))],
)
def test_the_tightest_limit_above_the_process_counts(files, limits, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "self")
    assert (cgroups.memory_limit(), cgroups.cpu_quota()) == limits
