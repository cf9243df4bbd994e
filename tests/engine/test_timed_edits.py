"""A source that plays at full speed never outruns a timed edit."""

import numpy as np


def test_thousands_of_close_edits_of_a_source_each_land_on_their_sample(weir):
    result = weir.run("""
        stream("s"):siggen{ wave = "square", frequency = 0.1, rate = 48000, seconds = 4.2 }
          :raw_out{ path = "-" }
        for i = 1, 2000 do
          edit({ at = i * 100 / 48000 }, function() set("s/siggen.amplitude", i + 1) end)
        end
    """)
    expected = np.minimum(np.arange(201_600) // 100, 2000) + 1
    assert np.array_equal(np.frombuffer(result.data, np.float32), expected)
