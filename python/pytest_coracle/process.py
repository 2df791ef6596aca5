"""Finding the `coracle` binary, and keeping a cluster running in it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

# Its input ends when this process does, however that happens, so a cluster never outlives its test run.
_SAY_WHERE_AND_WAIT = 'printf "%s\\n" "$KUBECONFIG"; read -r _'


class CoracleError(RuntimeError):
    """The cluster did not start, or refused what was asked of it."""


def binary() -> str:
    """What CORACLE names, or else the binary of this wheel, whether or not its environment is active."""
    if chosen := os.environ.get("CORACLE"):
        if found := shutil.which(chosen):
            return found
        raise CoracleError(f"CORACLE names {chosen!r}, which is no program; mend it, or unset it")
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("pytest-coracle") or []:
            if file.name == "coracle" and (found := shutil.which(str(file.locate()))):
                return found
    if found := shutil.which("coracle"):
        return found
    raise CoracleError("there is no coracle binary; install pytest-coracle, or set CORACLE to the binary's path")


@contextmanager
def running(flags: Sequence[str]) -> Iterator[Path]:
    """Gives the kubeconfig of a cluster that has these flags of `coracle run`."""
    command = [binary(), "run", *flags, "--", "/bin/sh", "-c", _SAY_WHERE_AND_WAIT]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        # In a session of its own, so that after Ctrl-C other fixtures still have a cluster to clean up in.
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True) as process:
            assert process.stdout is not None
            try:
                if not (line := process.stdout.readline()):
                    code = process.wait()
                    log.seek(0)
                    raise CoracleError(f"the cluster did not start: {log.read().strip() or f'exit code {code}'}")
                yield Path(os.fsdecode(line.removesuffix(b"\n")))
            finally:
                process.terminate()
        log.seek(0)
        print(log.read(), end="", file=sys.stderr)
