"""csv_out: layouts, and numbers that read back exactly."""

import io

import numpy as np
import pytest
from scipy.signal import welch

from support import assert_close, noise


def text_of(weir, values, chain="", rate=1000):
    return weir.run(weir.source(values, rate) + chain + ':csv_out{ path = "-" }').stdout


def table_of(*arguments, **options):
    header, _, rows = text_of(*arguments, **options).partition("\n")
    return header, np.loadtxt(io.StringIO(rows), delimiter=",", ndmin=2)


def test_numbers_are_spelt_as_people_would(weir):
    values = np.array([[0.1, -0.0], [100, 1e-4], [-1.5e-5, 3e38], [np.nan, -np.inf]], np.float32)
    assert text_of(weir, values) == (
        "time,ch1,ch2\n0,0.1,-0\n0.001,100,0.0001\n0.002,-1.5e-5,3e38\n0.003,nan,-inf\n")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_kind_of_value_reads_back_exactly(weir, dtype):
    limits = np.finfo(dtype)
    powers = np.ldexp(dtype(1), np.arange(limits.minexp - limits.nmant, limits.maxexp))
    values = np.concatenate([
        np.frombuffer(np.random.default_rng(0).bytes(800_000), dtype), powers,
        np.nextafter(powers, dtype(0)), np.nextafter(powers, dtype(np.inf)), [limits.max],
    ], dtype=dtype)
    values = values[np.isfinite(values)]
    assert table_of(weir, values)[1][:, 1].astype(dtype).tobytes() == values.tobytes()


def test_integers_are_written_at_full_scale_with_every_bit(weir):
    values = np.array([-2**31, 2**31 - 1, 123456789], np.int32)
    assert np.array_equal(table_of(weir, values)[1][:, 1], values / 2**31)


@pytest.mark.parametrize("rate", [0.25, 360, 1000, 40e9])
def test_each_time_is_the_nearest_double(weir, rate):
    times = table_of(weir, noise(20_000), rate=rate)[1][:, 0]
    assert np.array_equal(times, np.arange(20_000) / rate)


def test_a_complex_channel_has_two_columns(weir):
    values = noise(10, 2, np.complex64)
    header, table = table_of(weir, values)
    assert header == "time,ch1_real,ch1_imag,ch2_real,ch2_imag"
    assert np.array_equal(table[:, 1:].astype(np.float32), values.view(np.float32))


def test_a_row_may_be_longer_than_a_write(weir):
    values = noise(3, 65536)
    header, table = table_of(weir, values)
    assert header.endswith(",ch65535,ch65536")
    assert np.array_equal(table[:, 1:].astype(np.float32), values)


def test_no_items_leave_the_header(weir):
    assert text_of(weir, noise(0, 2)) == "time,ch1,ch2\n"


def test_an_event_is_a_row(weir):
    values = np.array([[0, 0], [0, 1.5], [2, 0], [0, 0]], np.float32)
    assert text_of(weir, values, ":threshold{ level = 1 }") == (
        "time,sample,channel,value\n0.001,1,2,1.5\n0.002,2,1,2\n")


def test_a_spectrum_has_a_row_for_each_bin(weir):
    values = noise(32, 2)
    header, table = table_of(weir, values, ":psd{ size = 16, average = 1, overlap = 0 }")
    assert header == "time,frequency,ch1,ch2"
    for frame, rows in enumerate(table.reshape(2, 9, 4)):
        frequencies, power = welch(values[16 * frame:][:16], 1000, nperseg=16, detrend=False,
                                   axis=0)
        assert np.array_equal(rows[:, 0], [0.016 * frame] * 9)
        assert np.array_equal(rows[:, 1], frequencies)
        assert_close(rows[:, 2:], power)
