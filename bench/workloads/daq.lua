-- 64 channels from a converter, each filtered and decimated.
local format = { type = "i16", channels = 64, rate = 1e6, period = 2048 }
require("harness").stream("s", format, function(signal)
  return signal:iir{ lowpass = 100e3, order = 8 }:fir{ lowpass = 50e3, length = 64, decimate = 8 }
end)
