"""Runs every benchmark in turn, which takes about eight hours. Each also runs alone."""

import subprocess
import sys

BENCHMARKS = [
    "interfaces",
    "reading",
    "networks",
    "imputation_quality",
    "missforest",
    "fills",
    "draws",
    "grid_search",
    "honesty",
    "verdict",
    "new_gaps",
    "decisions",
    "screening",
    "accuracy",
    "sizes",
    "text",
    "scale",
    "growth",
    "findings",
]

failed = []
for name in BENCHMARKS:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"Failed or skipped: {', '.join(failed)}" if failed else 0)
