"""Runs programs on a Dask cluster. Each worker runs them just as one machine would."""

import asyncio
import logging
import secrets
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker, Security, Worker, WorkerPlugin, get_worker
from distributed.comm.core import connect
from pydantic import TypeAdapter

from grader.errors import GraderError
from grader.kernel.program import Observations, Program
from grader.runner.executor import Cancelled
from grader.runner.local import LocalExecutor
from grader.runner.versions import installed
from grader.sandbox import probe

_log = logging.getLogger(__name__)
_PROGRAM = TypeAdapter(Program)
_OBSERVATIONS = TypeAdapter(Observations)
_WAIT_FOR_WORKERS_SECONDS = 600
_Reply = bytes | tuple[str, str]  # observations, or an unfit worker's address and its reason


class _Kernels(WorkerPlugin):
    """Dask sets a plugin up on every worker, including those that join later."""

    refusal = ""

    def __init__(self, confined: bool, protected: Sequence[Path]) -> None:
        self._confined, self._protected, self._versions = confined, protected, installed()

    def setup(self, worker: Worker) -> None:
        try:
            self._start(worker)
        except GraderError as error:
            self.refusal = str(error)  # Dask gives work to a latecomer whose setup failed
            raise

    def _start(self, worker: Worker) -> None:
        ours, theirs = set(self._versions), set(installed())
        if ours != theirs:
            raise GraderError(
                f"The worker at {worker.address} has other packages than this machine, so scores "
                f"could differ. Only here: {_some(ours - theirs)}. Only there: "
                f"{_some(theirs - ours)}. Install the same environment on both."
            )
        if self._confined and not probe().confined:
            raise GraderError(
                f"The worker at {worker.address} cannot confine students' code. {probe().why_not}"
            )
        self.executor = LocalExecutor(
            confined=self._confined, slots=worker.state.nthreads, protected=self._protected
        )
        self.files = tempfile.TemporaryDirectory(prefix="grader-files-")

    def teardown(self, worker: Worker) -> None:
        if hasattr(self, "executor"):
            self.executor.close()
            self.files.cleanup()


class _File(WorkerPlugin):
    def __init__(self, batch: str, digest: str, data: bytes) -> None:
        self._batch, self._digest, self._data = batch, digest, data

    def setup(self, worker: Worker) -> None:
        kernels = _kernels(worker, self._batch)
        if not kernels.refusal:
            (path := Path(kernels.files.name, self._digest)).write_bytes(self._data)
            kernels.executor.offer({self._digest: path})
        self._data = b""


def _kernels(worker: Worker, batch: str) -> _Kernels:
    plugin = worker.plugins[batch]
    assert isinstance(plugin, _Kernels)
    return plugin


def _run_on_worker(batch: str, program: bytes) -> _Reply:
    if (kernels := _kernels(worker := get_worker(), batch)).refusal:
        return worker.address, kernels.refusal
    try:
        observations = kernels.executor.run(_PROGRAM.validate_json(program))
    except GraderError:
        raise
    except Exception as error:  # this notebook's trouble, not the cluster's
        observations = Observations(fault=f"A worker failed on this notebook: {error!r}")
    return _OBSERVATIONS.dump_json(observations)


@contextmanager
def _on_workers() -> Iterator[None]:
    """A worker with another mlgrader, or none, fails before it can say what differs."""
    try:
        yield
    except (GraderError, KilledWorker, CancelledError):
        raise
    except Exception as error:
        raise GraderError(
            f"The cluster could not take the work. {type(error).__name__}: {error}\nCheck that "
            "every worker has this machine's Python, packages and mlgrader, and run the command "
            "again to finish the rest."
        ) from error


async def _knock(address: str) -> None:
    """A `Client` that fails to connect prints a traceback later, so the address is tried first."""
    comm = await connect(address, **Security().get_connection_args("client"))
    await comm.close()


def _withdraw_if_lost(client: Client, batch: str) -> None:
    """Or a killed grader's processes and files would stay on each worker for as long as it ran."""
    name = client.id

    async def watch(dask_scheduler: Any) -> None:  # nested, so that it needs no mlgrader there
        while name in dask_scheduler.clients:
            await asyncio.sleep(1)
        for plugin in [each for each in dask_scheduler.worker_plugins if each.startswith(batch)]:
            await dask_scheduler.unregister_worker_plugin(None, name=plugin)

    client.run_on_scheduler(watch, wait=False)


def _some(names: set[str]) -> str:
    return ", ".join(sorted(names)[:8]) + ", …" * (len(names) > 8) or "nothing"


class ClusterExecutor:
    def __init__(self, address: str, local: LocalExecutor, protected: Sequence[Path]) -> None:
        """`local` says whether to confine, and fetches what the reference downloads."""
        self.confined, self._local = local.confined, local
        self._batch = f"mlgrader-{secrets.token_hex(8)}"
        self._sources: dict[str, Path] = {}
        self._plugins = [self._batch]
        self._lock = threading.Lock()
        self._running: set[Future[_Reply]] = set()
        self._unfit: set[str] = set()
        self._stopped = False
        try:
            asyncio.run(_knock(address))
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise GraderError(
                f"No Dask scheduler could be reached at {address}: {error}\nGive the address "
                "that `dask scheduler` prints; for tls://, set Dask's TLS settings."
            ) from None
        try:
            self._client.wait_for_workers(1, _WAIT_FOR_WORKERS_SECONDS)
            with _on_workers():
                _withdraw_if_lost(self._client, self._batch)
                self._client.register_plugin(_Kernels(self.confined, protected), name=self._batch)
            self.slots = sum(self._client.nthreads().values())
        except BaseException as error:
            self.close()
            if isinstance(error, TimeoutError):
                raise GraderError(f"The cluster at {address} has no workers. Start some.") from None
            raise

    def offer(self, sources: Mapping[str, Path]) -> None:
        self._sources |= sources
        self._local.offer(sources)

    def run(self, program: Program) -> Observations:
        fit = None
        while isinstance(reply := self._submit(program, fit), tuple):
            address, refusal = reply
            _log.info(refusal)
            with self._lock:
                self._unfit.add(address)
                fit = sorted(set(self._client.nthreads()) - self._unfit)
            if not fit:
                raise GraderError(refusal)
        return _OBSERVATIONS.validate_json(reply)

    def _submit(self, program: Program, workers: list[str] | None) -> _Reply:
        with self._lock:
            if self._stopped:
                raise Cancelled
            for digest in (*program.files.values(), *program.hidden_files.values()):
                self._ship(digest)
            work = (_run_on_worker, self._batch, _PROGRAM.dump_json(program))
            # Only a preference, or the work would wait for ever if those workers were lost.
            future = self._client.submit(
                *work, pure=False, workers=workers, allow_other_workers=bool(workers)
            )
            self._running.add(future)
        try:
            with _on_workers():
                reply: _Reply = future.result()
                return reply
        except KilledWorker:
            lost = Observations(fault="Each worker that took this notebook was lost.")
            return _OBSERVATIONS.dump_json(lost)
        except CancelledError:
            raise GraderError(
                "The connection to the cluster was lost. Run the command again to finish the rest."
            ) from None
        finally:
            with self._lock:
                self._running.discard(future)

    def run_with_network(self, program: Program, collect: Callable[[Path], None]) -> Observations:
        return self._local.run_with_network(program, collect)

    def stop(self) -> None:
        self._local.stop()
        with self._lock, suppress(OSError):
            self._stopped = True
            self._client.cancel(list(self._running))

    def close(self) -> None:
        with closing(self._local), closing(self._client):
            for name in self._plugins if self._client.status == "running" else ():
                with suppress(OSError, ValueError, KeyError):
                    self._client.unregister_worker_plugin(name)

    def _ship(self, digest: str) -> None:
        if (name := f"{self._batch}-{digest}") not in self._plugins:
            data = self._sources[digest].read_bytes()
            self._plugins.append(name)  # first, so that it is withdrawn even if a worker refuses
            with _on_workers():
                self._client.register_plugin(_File(self._batch, digest, data), name=name)
