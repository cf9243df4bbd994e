-- One FIR of 64 real taps, on a complex signal.
require("harness").stream("s", { type = "cf32", rate = 2.4e6, period = 32768 }, function(signal)
  return signal:fir{ lowpass = 480e3, length = 64 }
end)
