"""The limits that a container, systemd or a batch scheduler puts on this process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIP, ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> float:
    """In bytes."""
    limits = [
        *(_numbers(each / "memory.max") for each in _groups("")),
        *(_numbers(each / "memory.limit_in_bytes") for each in _groups("memory")),
    ]
    return min((limit[0] for limit in limits if limit), default=float("inf"))


def cpu_quota() -> float:
    """In cores, which may be a fraction."""
    quotas = [_numbers(each / "cpu.max") for each in _groups("")]
    quotas += [
        _numbers(each / "cpu.cfs_quota_us") + _numbers(each / "cpu.cfs_period_us")
        for each in _groups("cpu")
    ]
    return min((each[0] / each[1] for each in quotas if len(each) == 2), default=float("inf"))


def _groups(controller: str) -> Iterator[Path]:
    """This process's group and all above it. Version 2 has one tree, whose controller is ""."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text(encoding="utf-8").splitlines():
            _, controllers, place = line.split(":", 2)
            if controller in controllers.split(","):
                own = Path(place.lstrip("/"))
                yield from (ROOT / controller / each for each in (own, *own.parents))


def _numbers(path: Path) -> list[int]:
    """Without "max" and -1, which both mean that there is no limit."""
    with suppress(OSError):
        return [int(word) for word in path.read_text(encoding="ascii").split() if word.isdigit()]
    return []
