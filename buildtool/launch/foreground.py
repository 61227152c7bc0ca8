"""Running a command in the foreground, with signals passed on and its output read for causes."""

import os
import selectors
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

_PASSED = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGHUP),
    *(signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2),
)


def run_in_foreground(
    command: Sequence[str], variables: Mapping[str, str], reader: Callable[[bytes], object] | None
) -> int:
    """The exit code as a shell gives it. Without a `reader`, the command keeps the terminal."""
    pipe = subprocess.PIPE if reader else None
    # In a session of its own it gets Ctrl-C once, from us, and not from the terminal too.
    process = subprocess.Popen(
        command,
        env={**os.environ, **variables},
        stdout=pipe,
        stderr=pipe,
        start_new_session=bool(reader),
    )

    def pass_on(number: int, _: object) -> None:
        if reader or number not in (signal.SIGINT, signal.SIGQUIT):
            process.send_signal(number)

    def suspend(number: int, _: object) -> None:
        os.killpg(process.pid, signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        os.killpg(process.pid, signal.SIGCONT)

    handlers = dict.fromkeys(_PASSED, pass_on) | ({signal.SIGTSTP: suspend} if reader else {})
    # What nohup has told us to ignore stays ignored.
    wanted = [number for number in handlers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, handlers[number]) for number in wanted}
    try:
        if reader:
            _copy_output(process, reader)
        code = process.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return code if code >= 0 else 128 - code


def _copy_output(process: "subprocess.Popen[bytes]", reader: Callable[[bytes], object]) -> None:
    assert process.stdout is not None and process.stderr is not None
    with selectors.DefaultSelector() as selector, process.stdout, process.stderr:
        selector.register(process.stdout, selectors.EVENT_READ, sys.stdout)
        selector.register(process.stderr, selectors.EVENT_READ, sys.stderr)
        # Something that it left running may hold the pipes open.
        while selector.get_map() and ((ready := selector.select(1)) or process.poll() is None):
            for key, _ in ready:
                if not (chunk := os.read(key.fd, 1 << 16)):
                    selector.unregister(key.fileobj)
                    continue
                reader(chunk)
                try:
                    key.data.buffer.write(chunk)
                    key.data.buffer.flush()
                except BrokenPipeError:
                    with suppress(ProcessLookupError):
                        process.terminate()
                except OSError:
                    # A closed terminal or a full disk is no reason to end the training.
                    continue
