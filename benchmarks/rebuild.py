"""Start-up and rebuild times against their budgets: `python -m benchmarks.rebuild [CELL]`."""

import subprocess
import sys

from benchmarks.measure import TOOL, measure

RUNS = 7


def main() -> None:
    cell = sys.argv[1] if len(sys.argv) > 1 else "olmo:cuda12.8"
    subprocess.run([*TOOL, "build", cell, "--no-validate"], check=True, stdout=subprocess.DEVNULL)
    floor, _ = measure([[sys.executable, "-c", "pass"]], RUNS)
    print(f"{'command':36} seconds  x python  of budget")
    for arguments, budget in (("--help", 0.5), ("list", 0.5), (f"build {cell} --no-validate", 3)):
        seconds, _ = measure([[*TOOL, *arguments.split()]], RUNS)
        print(f"{arguments:36} {seconds:7.2f}  {seconds / floor:8.1f}  {seconds / budget:9.0%}")


if __name__ == "__main__":
    main()
