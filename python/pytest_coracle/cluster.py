"""A running cluster, and the controls that a test has over it."""

import os
import subprocess
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .process import CoracleError, binary, running
from .routes import Routes

AnyPath = str | os.PathLike[str]
Duration = str | float | timedelta
"""Text such as "1h30m", or seconds."""
Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Fault:
    """A fault that is set, with how many requests it had matched and struck when it was read."""

    id: int
    description: str
    matched: int
    fired: int


@dataclass(frozen=True)
class Assumption:
    """Something that only a running image could tell, and that the cluster took to go well."""

    kind: str
    namespace: str
    name: str
    message: str


class Cluster:
    """A cluster in a process of its own. The `cluster` fixture gives one; so does `with Cluster.start()`."""

    def __init__(self, kubeconfig: Path) -> None:
        self._routes = Routes(kubeconfig)
        self.kubeconfig: Path = kubeconfig
        """The administrator's kubeconfig."""
        self.url: str = self._routes.url

    @classmethod
    @contextmanager
    def start(
        cls,
        *,
        kubernetes_version: str | None = None,
        nodes: int | None = None,
        controllers: str | None = None,
        manifests: AnyPath | Sequence[AnyPath] = (),
        snapshot: AnyPath | None = None,
        programs: Mapping[str, AnyPath] | None = None,
        flags: Sequence[str] = (),
    ) -> Iterator["Cluster"]:
        """Runs a cluster for the length of a `with` block. `flags` are any others of `coracle run`."""
        applied = [manifests] if isinstance(manifests, str | os.PathLike) else manifests
        options = [("nodes", nodes), ("controllers", controllers), ("from", snapshot), *(("apply", m) for m in applied)]
        options.append(("kubernetes-version", kubernetes_version))
        given = [f"--{name}={value}" for name, value in options if value is not None]
        given += [f"--program={image}={path}" for image, path in (programs or {}).items()]
        with running([*given, *([flags] if isinstance(flags, str) else flags)]) as kubeconfig:
            yield cls(kubeconfig)

    def settle(self, *, quiet_time: Duration | None = None, timeout: Duration | None = None) -> None:
        """Waits until the built-in controllers are idle and writes have stopped, or says what keeps changing."""
        self._routes.call("POST", "settle", quietTime=_text(quiet_time), timeout=_text(timeout))

    def permissions(self, service_account: str, namespace: str = "default") -> dict[str, Any]:
        """What `coracle permissions -o json` prints: `refused`, `allowed`, `unused` and `smallestRoles`."""
        account = f"{quote(namespace, safe='')}/{quote(service_account, safe='')}"
        return dict(self._routes.call("GET", f"permissions/{account}"))

    def now(self) -> datetime:
        """The cluster's time."""
        return datetime.fromisoformat(self._routes.call("GET", "clock")["now"].replace("Z", "+00:00"))

    def advance_clock(self, by: Duration) -> None:
        """Moves the cluster's time on, firing CronJobs, TTLs, back-offs and deadlines in order."""
        self._routes.call("POST", "clock/advance", duration=_text(by))

    def add_fault(
        self,
        kind: str,
        *,
        duration: Duration | None = None,
        user: Names = None,
        verb: Names = None,
        resource: Names = None,
        namespace: Names = None,
        name: Names = None,
        probability: float | None = None,
        seed: int | None = None,
        count: int | None = None,
        skip: int | None = None,
    ) -> Fault:
        """Makes requests go wrong. The arguments are those of `coracle fault add`."""
        filters = {"user": user, "verb": verb, "resource": resource, "namespace": namespace, "name": name}
        fields: dict[str, object] = {
            key: names.split(",") if isinstance(names, str) else names for key, names in filters.items()
        }
        # As text, since JSON's numbers do not reach every seed.
        fields |= {key: str(n) for key, n in {"seed": seed, "count": count, "skip": skip}.items() if n is not None}
        added = self._routes.call(
            "POST", "faults", kind=kind, duration=_text(duration), probability=probability, **fields
        )
        for warning in added.get("warnings") or []:
            warnings.warn(warning, stacklevel=2)
        return _fault(added)

    def faults(self) -> list[Fault]:
        """The faults that are set."""
        return [_fault(fault) for fault in self._routes.call("GET", "faults")["items"]]

    def clear_faults(self, only: Fault | None = None) -> None:
        """Removes every fault, or one."""
        self._routes.call("DELETE", "faults" if only is None else f"faults/{only.id}")

    def assumptions(self) -> list[Assumption]:
        """What the cluster has assumed so far. `flags=["--assume-nothing"]` turns each into a failure."""
        items = self._routes.call("GET", "assumptions")["items"]
        return [Assumption(item["kind"], item["namespace"], item["name"], item["message"]) for item in items]

    def fail_node(self, name: str) -> None:
        """Silences a simulated node, such as `coracle-1`."""
        self._routes.call("POST", f"nodes/{quote(name, safe='')}/fail")

    def restore_node(self, name: str) -> None:
        """Brings a failed node back."""
        self._routes.call("POST", f"nodes/{quote(name, safe='')}/restore")

    def save_snapshot(self, file: AnyPath) -> Path:
        """Writes a file that other clusters can start from, and gives its absolute path."""
        path = Path(file).absolute()
        self.command("snapshot", "save", path)
        return path

    def command(self, *arguments: AnyPath) -> str:
        """Runs any `coracle` command against this cluster, and gives what it prints."""
        environment = {**os.environ, "KUBECONFIG": str(self.kubeconfig)}
        done = subprocess.run([binary(), *arguments], env=environment, capture_output=True, encoding="utf-8")
        if done.returncode != 0:
            raise CoracleError((done.stdout + done.stderr).strip())
        return done.stdout


def _fault(fault: Any) -> Fault:
    return Fault(fault["id"], fault["description"], fault["matched"], fault["fired"])


def _text(duration: Duration | None) -> str | None:
    if duration is None or isinstance(duration, str):
        return duration
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    return f"{seconds:.6f}s"
