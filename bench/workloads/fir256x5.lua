-- Five FIRs of 256 real taps in series, on a complex signal.
require("harness").stream("s", { type = "cf32", rate = 2.4e6, period = 32768 }, function(signal)
  for _ = 1, 5 do
    signal = signal:fir{ lowpass = 480e3, length = 256 }
  end
  return signal
end)
