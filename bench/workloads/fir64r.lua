-- One FIR of 64 taps, on a real signal.
require("harness").stream("s", { type = "f32", rate = 2.4e6, period = 65536 }, function(signal)
  return signal:fir{ lowpass = 480e3, length = 64 }
end)
