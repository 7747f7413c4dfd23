"""Damage saved models at random: `missfit predict` must give a result or one clear error.

    python -m benchmarks.mutated_models [COUNT]

Most mutants get a right checksum again, so that only the checks on loading stand between them and
the compiled kernels. Each runs in its own process, under caps on memory and time. To catch stray
reads that don't crash, set NUMBA_BOUNDSCHECK=1 and NUMBA_CACHE_DIR to an empty folder.
"""

import json
import math
import multiprocessing
import random
import resource
import sys
from collections import Counter
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from missfit import AutoClassifier, AutoRegressor, cli, read_table
from missfit.impute import IMPUTERS
from missfit.model.folder import MANIFEST, arrays_name, checksum
from missfit.model.packing import ALIGNMENT, CLASS_OF_KIND, DTYPES
from missfit.study.run.holdout import search_and_score

TABLE = Path(__file__).parents[1] / "examples" / "patients.csv"
SECONDS, MORE_BYTES = 20, 2**30
ACCEPTABLE = {"result", "clear error"}
ODD_VALUES = [None, True, -1, 0, 1, 2, 7, 2**31, 10**30, 0.5, -1e300, {"float": "nan"}, "", "x", []]


def mutate(source: Path, folder: Path, rng: random.Random) -> str:
    """Write a damaged copy of the model in `source` to `folder`, and say what was done."""
    manifest = json.loads((source / MANIFEST).read_bytes())
    payload = bytearray((source / arrays_name(manifest["checksum"])).read_bytes())
    content = manifest["content"]
    if rng.random() < 0.15:
        files = {MANIFEST: bytearray(json.dumps(manifest).encode())}
        files[arrays_name(manifest["checksum"])] = payload
        done = _damage_bytes(files[rng.choice(list(files))], rng)
    else:
        # Choosing the kind first gives rare steps as many mutants as common ones.
        kind = rng.choice(sorted({entry["kind"] for entry in content["objects"]}))
        entry = rng.choice([entry for entry in content["objects"] if entry["kind"] == kind])
        field = rng.choice(list(entry["fields"]))
        done = f"{kind}.{field}: {_damage_field(entry, field, content, payload, rng)}"
        manifest["checksum"] = checksum(content, payload)
        files = {MANIFEST: json.dumps(manifest).encode()}
        files[arrays_name(manifest["checksum"])] = payload
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return done


def _damage_bytes(data: bytearray, rng: random.Random) -> str:
    at = rng.randrange(len(data))
    if rng.random() < 0.5:
        del data[at:]
        return "file cut short"
    data[at] ^= 1 << rng.randrange(8)
    return "bit flipped"


def _damage_field(entry, field, content, payload, rng) -> str:
    fields = entry["fields"]
    match fields[field], rng.random():
        case _, chance if chance < 0.03:
            entry["kind"] = rng.choice(sorted(CLASS_OF_KIND))
            return f"made a {entry['kind']}"
        case {"array": index}, chance if chance < 0.8:
            return _damage_array(content["arrays"], index, payload, rng)
        case {"array": _}, chance if chance < 0.95:
            fields[field] = {"array": rng.randrange(len(content["arrays"]))}
        case {"object": index}, chance if chance < 0.9:
            fields[field] = {"object": rng.randrange(index + 2)}
        case [first, *rest], chance if chance < 0.8:
            fields[field] = rng.choice([rest, [first, first, *rest], [*rest, first]])
        case int(value), chance if chance < 0.5:
            fields[field] = value + rng.choice([-1, 1, 1000])
        case _:
            fields[field] = rng.choice(ODD_VALUES)
    return f"set to {fields[field]!r:.60}"


def _damage_array(specs, index, payload, rng) -> str:
    sizes = [math.prod(spec["shape"]) * np.dtype(spec["dtype"]).itemsize for spec in specs]
    padded = [size + -size % ALIGNMENT for size in sizes]
    spec, start = specs[index], sum(padded[:index])
    array = np.frombuffer(payload[start : start + sizes[index]], spec["dtype"])
    array, chance = array.reshape(spec["shape"], order=spec["order"]), rng.random()
    with np.errstate(all="ignore"):
        if chance < 0.6 and array.size:
            odd = [-2, -1, 0, array.size, 2**31 - 1, int(np.nan_to_num(array).max()) + 1]
            value = rng.choice(odd + [np.nan, np.inf, 1e300] * (array.dtype.kind == "f"))
            array.flat[rng.randrange(array.size)] = np.float64(value).astype(array.dtype)
            done = f"a cell set to {value}"
        elif chance < 0.7:
            array = array.astype(rng.choice(sorted(DTYPES)))
            done = f"cast to {array.dtype}"
        else:
            shorter = [array[:-1], array[..., :-1], array[:1], array[:0]]
            array = rng.choice([*shorter, array.T, array[None], np.concatenate([array, array])])
            done = f"shape {spec['shape']} made {array.shape}"
    spec.update(dtype=array.dtype.str, shape=list(array.shape), order="C")
    payload[start : start + padded[index]] = array.tobytes() + bytes(-array.nbytes % ALIGNMENT)
    return done


def outcome(folder: Path) -> str:
    """What `missfit predict` does with a folder, in a forked process."""
    context = multiprocessing.get_context("fork")
    answers, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(_predict_under_a_cap(folder)))
    process.start()
    process.join(SECONDS)
    if process.is_alive():
        process.kill()
        process.join()
        return "hang"
    return answers.recv() if process.exitcode == 0 else f"crash with code {process.exitcode}"


def _predict_under_a_cap(folder: Path) -> str:
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MORE_BYTES,) * 2)
    return predict(folder)


def predict(folder: Path) -> str:
    with redirect_stderr(StringIO()) as messages:
        try:
            cli.main(["predict", str(folder), str(TABLE), "--out", str(folder / "predictions.csv")])
        except SystemExit as stop:
            if stop.code == 0:
                return "result"
        except Exception as error:
            return f"traceback: {error!r:.100}"
    # These are numba's words, under NUMBA_BOUNDSCHECK.
    return "stray read" if "index is out of bounds" in messages.getvalue() else "clear error"


def run(models: list[Path], count: int, scratch: Path) -> list[tuple[str, str]]:
    """The outcome of each seeded mutant, with what was done to it."""
    # Also loads the kernels once, ahead of the forks.
    if any(predict(model) != "result" for model in models):
        raise RuntimeError(
            "An undamaged model failed, so refusing its mutants would prove nothing."
        )
    results = []
    for seed in range(count):
        with TemporaryDirectory(dir=scratch) as name:
            done = mutate(models[seed % len(models)], Path(name, "model"), random.Random(seed))
            results.append((outcome(Path(name, "model")), f"seed {seed}, {done}"))
    return results


def specimens(folder: Path) -> list[Path]:
    """Saved models of each task, and one for each imputer."""
    table = read_table(TABLE).drop(columns="patient_id").head(150)
    plan = {"folds": 2, "repeats": 1, "early_dropping": False, "selectors": []}
    plan["learners"] = [{"name": "ridge", "penalty": 1}]
    for target, kind in {
        "readmitted": AutoClassifier,
        "smoking": AutoClassifier,
        "bmi": AutoRegressor,
    }.items():
        kind("quick", n_jobs=1).fit(table.drop(columns=target), table[target]).save(folder / target)
    X, y = table.drop(columns="readmitted"), table.readmitted
    brief = {"n_estimators": 5, "epochs": 5, "steps": 20}
    for name, kind in IMPUTERS.items():
        imputer = kind(**{key: brief[key] for key in brief.keys() & kind().get_params()})
        search_and_score(
            X, y, X, y, task="binary", imputer_name=name, imputers=[imputer], plan=plan, seed=0
        ).model.save(folder / name)
    return sorted(folder.iterdir())


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with TemporaryDirectory() as name:
        results = run(specimens(Path(name)), count, Path(name))
    faults = [f"{result} ({done})" for result, done in results if result not in ACCEPTABLE]
    for result, times in Counter(result.partition(":")[0] for result, _ in results).most_common():
        print(f"{result:<20}{times:>6}")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
