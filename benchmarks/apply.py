"""Time and peak memory of `ivrules apply` on a large CSV file.

python benchmarks/apply.py [ROWS]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def prepare(folder, rows):
    from common import fit
    from speed import design

    fit(design(20).sample(10_000)).treatment_rule(0.25).save(folder / "rule.ivr")
    with (folder / "people.csv").open("wb") as file:
        for start in range(0, rows, 500_000):
            people = design(20).population(min(500_000, rows - start), start).covariates
            people.with_row_index("id", start).write_csv(file, include_header=not start, float_precision=3)


def main(rows):
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, as a child inherits its parent's peak.
        subprocess.run([sys.executable, __file__, str(rows), folder], check=True)
        command = f"-m ivrules apply rule.ivr people.csv --id id --slots {rows // 10} --out list.csv"
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen([sys.executable, *command.split()], cwd=folder).pid, 0)
        assert status == 0
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        print(f"{rows:,} rows of 20 covariates: {time.perf_counter() - start:.0f} s, {peak:.2f} GB")


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
    prepare(Path(sys.argv[2]), rows) if sys.argv[2:] else main(rows)
