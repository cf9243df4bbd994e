"""Conversion between every pair of types, against exact arithmetic."""

import numpy as np
import pytest

TYPES = {"u8": "u1", "i8": "i1", "i16": "i2", "i32": "i4", "f32": "f4", "f64": "f8"}


def scale_and_zero(name):
    if name[0] == "f":
        return 1, 0
    return 2.0 ** (int(name[1:]) - 1), 128 if name == "u8" else 0


def awkward_values(name):
    """Extremes, ties for every narrower type, and noise; the count is even."""
    dtype = np.dtype(TYPES[name])
    random = np.random.default_rng(1)
    halves = np.arange(-9, 10) / 2
    if dtype.kind == "f":
        steps = [2.0**-7, 2.0**-15, 2.0**-31]
        near = [centre + halves * step + nudge for step in steps for centre in (-1, 0, 1)
                for nudge in (0, 2.0**-45)]
        values = [*near, [np.nan, np.inf, -np.inf, 1e30, -1e30, 3, -3], random.uniform(-1, 1, 1501)]
    else:
        limits = np.iinfo(dtype)
        near = [halves * step + nudge for step in (2**8, 2**16, 2**24) for nudge in (-1, 0, 1)]
        values = [*near, np.arange(-128, 256), [limits.min, limits.max, 2**30 + 2**15 + 1],
                  random.integers(limits.min, limits.max, 1500)]
        values = [np.clip(part, limits.min, limits.max) for part in values]
    return np.concatenate(values).astype(dtype)


def converted(values, source, target):
    scale, zero = scale_and_zero(source)
    exact = (values.astype("f8") - zero) / scale
    if target[0] == "f":
        return exact.astype(TYPES[target])
    scale, zero = scale_and_zero(target)
    whole = np.rint(np.clip(np.nan_to_num(exact), -2, 2) * scale)
    return (np.clip(whole, -scale, scale - 1) + zero).astype(TYPES[target])


@pytest.mark.parametrize("before, after", [("", ""), ("", "c"), ("c", "c")])
def test_every_pair_of_types_rounds_once_and_clips(weir, isa, tmp_path, before, after):
    lines = []
    for source in TYPES:
        awkward_values(source).tofile(tmp_path / source)
        lines.append(f'{source} = stream("{source}"):raw_in{{ path = "{source}", rate = 1, '
                     f'type = "{before}{source}" }}')
        lines += [f'{source}:convert{{ type = "{after}{target}" }}'
                  f':raw_out{{ path = "{source}.{target}" }}' for target in TYPES]
    weir.run("\n".join(lines), "--isa", isa)

    for source in TYPES:
        for target, dtype in TYPES.items():
            expected = converted(awkward_values(source), source, target)
            if before != after:
                silence = np.full_like(expected, scale_and_zero(target)[1])
                expected = np.stack([expected, silence], axis=1).ravel()
            actual = np.fromfile(tmp_path / f"{source}.{target}", dtype)
            np.testing.assert_array_equal(actual, expected, f"{source} to {target}")


def test_complex_cannot_become_real(weir):
    script = 'stream("s"):siggen{ type = "cf32" }:convert{ type = "i16" }:discard{}'
    assert "such as ci16" in weir.check(script, status=1).stderr
