"""The workers' parent. It imports the libraries once, and never runs a user's code."""

import gc
import importlib
import os
import signal
import socket
import struct
import sys
import traceback
import warnings
from typing import NoReturn

from lochan import paths
from lochan.worker import tasks
from lochan.worker.channel import Channel

NUMBER = struct.Struct("q")
FORK_LOADED = 0


def become_worker(descriptor: int) -> NoReturn:
    try:
        os.setpgid(0, 0)
        os.set_inheritable(descriptor, False)
        if "numpy.random" in sys.modules:  # or every worker would draw the same numbers
            sys.modules["numpy.random"].seed()
        tasks.serve(Channel(descriptor))
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def fork(control: socket.socket, descriptor: int, loaded: bool) -> int:
    if loaded and tasks.KINDS not in sys.modules:
        gc.disable()
        importlib.import_module(tasks.KINDS)
        gc.freeze()  # so that collecting garbage does not copy the shared pages
        gc.enable()
    with warnings.catch_warnings():  # about pyarrow's threads, which are ready for a fork
        warnings.simplefilter("ignore")
        worker = os.fork()
    if not worker:
        control.close()
        become_worker(descriptor)
    os.close(descriptor)
    return worker


def end(worker: int) -> int:
    """Kills it and what it started. It is reaped only here, so its id cannot be another's."""
    os.kill(worker, signal.SIGKILL)
    if os.getpgid(worker) == worker:
        os.killpg(worker, signal.SIGKILL)
    return os.waitpid(worker, 0)[1]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a function prints must not mix with lochan's results
    sys.stdout = sys.stderr
    sys.path.append(os.getcwd())
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # there is a worker for each core
    os.environ.pop("SPARK_REMOTE", None)
    os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"
    paths.install()
    control = socket.socket(fileno=3)
    while True:
        message, descriptors, _, _ = socket.recv_fds(control, NUMBER.size, 1)
        if not message:
            return
        (question,) = NUMBER.unpack(message)
        if descriptors:
            control.sendall(NUMBER.pack(fork(control, descriptors[0], question == FORK_LOADED)))
        else:
            control.sendall(NUMBER.pack(end(question)))


if __name__ == "__main__":
    main()
