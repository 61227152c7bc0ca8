"""Start-up and rebuild times against their budgets, for a cell that is already built.

Usage: python benchmarks/rebuild.py [CELL]
"""

import os
import statistics
import subprocess
import sys
import time

RUNS = 7


def measure(command: list[str]) -> tuple[float, float]:
    """The median wall time in seconds, and the peak memory in MB."""
    times, peak = [], 0
    for _ in range(RUNS):
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - started)
        peak = max(peak, usage.ru_maxrss)
        if status:
            sys.exit(f"failed: {' '.join(command)}")
    return statistics.median(times), peak / 1000


def main() -> None:
    cell = sys.argv[1] if len(sys.argv) > 1 else "olmo:cuda12.8"
    tool = [sys.executable, "-m", "buildtool"]
    subprocess.run([*tool, "build", cell, "--no-validate"], check=True, stdout=subprocess.DEVNULL)
    floor, _ = measure([sys.executable, "-c", "pass"])
    print(f"{'command':36} seconds  x python  of budget  peak MB")
    for arguments, budget in (("--help", 0.5), ("list", 0.5), (f"build {cell} --no-validate", 3)):
        seconds, peak = measure([*tool, *arguments.split()])
        print(
            f"{arguments:36} {seconds:7.2f}  {seconds / floor:8.1f}  "
            f"{seconds / budget:9.0%}  {peak:7.0f}"
        )


if __name__ == "__main__":
    main()
