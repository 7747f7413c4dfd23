import errno
import json
import math
import os
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from missfit import MissfitError
from missfit.arrays import Integers, Vector
from missfit.model.folder import arrays_name, checksum, load, save, size_bytes
from missfit.model.packing import pack, stored, unpack


class Step(Protocol):
    def apply(self): ...


@stored("test_lookup")
@dataclass(frozen=True)
class Lookup:
    values: Vector
    index: Integers
    mode: Literal["a", "b"] = "a"

    def apply(self):
        return self.values[self.index]

    def check(self):
        if self.index.max() >= len(self.values):
            raise ValueError("index out of range")


@stored("test_box")
@dataclass(frozen=True)
class Box:
    anything: Any = None
    steps: tuple[Step, ...] = ()
    weight: float | None = None


LOOKUP = Lookup(np.array([1.5, np.nan, np.inf]), np.array([2, 0]))

plain_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner).map(tuple)
        | st.dictionaries(st.sampled_from(["dict", "array", "float", "é"]), inner)
    ),
    max_leaves=8,
)


def through_json(obj):
    content, payload = pack(obj)
    return unpack(json.loads(json.dumps(content)), np.frombuffer(payload, np.uint8))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(plain_values)
def test_plain_values_come_back_with_their_types(value):
    assert repr(through_json(Box(value)).anything) == repr(value)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    hnp.arrays(
        hnp.boolean_dtypes() | hnp.integer_dtypes() | hnp.floating_dtypes(),
        hnp.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_come_back_in_any_layout(array):
    arrays = (array, array.T, np.atleast_1d(array)[::2])
    for back, original in zip(through_json(Box(arrays)).anything, arrays, strict=True):
        np.testing.assert_array_equal(back, original)
        assert (back.shape, back.dtype.name) == (original.shape, original.dtype.name)
        assert np.isfortran(back) == np.isfortran(original)


def test_a_shared_object_is_stored_once_and_loads_as_one(tmp_path):
    big = replace(LOOKUP, values=np.arange(1000.0))
    save(Box(big, (big, big), -math.inf), tmp_path)
    box = load(tmp_path)
    assert box.anything is box.steps[0] is box.steps[1]
    assert box.weight == -math.inf
    assert box.anything.values.flags.writeable  # numba would compile again for read-only arrays
    assert 8000 < size_bytes(big) < sum(file.stat().st_size for file in tmp_path.iterdir()) < 9000


@pytest.mark.parametrize("value", [object(), [1], {1: 2}, np.array(["a"]), np.array([None])])
def test_what_has_no_array_form_is_refused_before_writing(tmp_path, value):
    with pytest.raises(MissfitError, match=r"test_box\.anything"):
        save(Box(value), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def edit(folder, change, *, seal=True):
    manifest = json.loads((folder / "manifest.json").read_text())
    arrays = folder / arrays_name(manifest["checksum"])
    change(manifest)
    if seal:
        manifest["checksum"] = checksum(manifest["content"], arrays.read_bytes())
        arrays.rename(folder / arrays_name(manifest["checksum"]))
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("entry", "field", "value", "message"),
    [
        (0, "mode", "c", "test_lookup.mode"),
        (0, "index", {"array": 0}, "test_lookup.index"),
        (0, "values", {"object": 0}, "damaged"),
        (1, "steps", [3], "test_box.steps"),
        (1, "weight", "heavy", "test_box.weight"),
        (1, "surplus", 1, "surplus"),
    ],
)
def test_fields_are_verified_even_under_a_right_checksum(tmp_path, entry, field, value, message):
    save(Box(steps=(LOOKUP,)), tmp_path)
    edit(tmp_path, lambda m: m["content"]["objects"][entry]["fields"].update({field: value}))
    with pytest.raises(MissfitError, match=message):
        load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": [2, 2]}, "index out of range"),
        ({"dtype": "|O"}, "not allowed"),
        ({"shape": [10**12]}, "damaged"),
    ],
)
def test_arrays_are_verified_even_under_a_right_checksum(tmp_path, change, message):
    save(LOOKUP, tmp_path)
    edit(tmp_path, lambda manifest: manifest["content"]["arrays"][0].update(change))
    with pytest.raises(MissfitError, match=message):
        load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 3}, "format version 3"), ({"checksum": "../" * 9}, "malformed")],
)
def test_a_newer_format_and_a_stray_path_are_refused_by_name(tmp_path, change, message):
    save(LOOKUP, tmp_path)
    edit(tmp_path, lambda manifest: manifest.update(change), seal=False)
    with pytest.raises(MissfitError, match=message):
        load(tmp_path)


def test_changed_bytes_and_links_out_of_the_folder_are_refused(tmp_path):
    folder = tmp_path / "model"
    save(LOOKUP, folder)
    (arrays,) = folder.glob("*.bin")
    outside = arrays.rename(tmp_path / "outside")
    arrays.write_bytes(b"\1" + outside.read_bytes()[1:])
    with pytest.raises(MissfitError, match="checksum"):
        load(folder)
    arrays.unlink()
    arrays.symlink_to(outside)
    with pytest.raises(MissfitError, match="not a plain file"):
        load(folder)


def test_an_earlier_model_is_replaced_only_when_asked(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    save(Box(1), tmp_path)
    save(Box(1), tmp_path)
    with pytest.raises(MissfitError, match="already holds a model"):
        save(Box(2), tmp_path)
    assert load(tmp_path) == Box(1)
    save(Box(2), tmp_path, overwrite=True)
    assert load(tmp_path) == Box(2)
    assert sorted(file.suffix for file in tmp_path.iterdir()) == [".bin", ".json", ".txt"]


def test_another_programs_manifest_is_never_replaced(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(MissfitError, match="not missfit's"):
        save(Box(), tmp_path, overwrite=True)
    assert (tmp_path / "manifest.json").read_text() == "{}"


@pytest.mark.parametrize("files_that_fit", [0, 1])
def test_a_full_disk_leaves_the_earlier_model(tmp_path, monkeypatch, files_that_fit):
    save(Box(1), tmp_path)
    room = iter(range(files_that_fit))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(MissfitError, match="No space left"):
        save(Box(LOOKUP), tmp_path, overwrite=True)
    assert load(tmp_path) == Box(1)
    assert not list(tmp_path.glob(".*"))
