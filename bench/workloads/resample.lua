-- From 44.1 to 48 kHz, with 32 taps in each of 160 phases.
require("harness").stream("s", { type = "f32", rate = 44.1e3, period = 65536 }, function(signal)
  return signal:resample{ rate = 48e3, length = 32, cutoff = 0.45 * 44.1e3, window = "hamming" }
end)
