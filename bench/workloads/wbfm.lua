-- A broadcast FM receiver.
require("harness").stream("s", { type = "cf32", rate = 2.4e6, period = 32768 }, function(signal)
  return signal
    :ddc{ center = 250e3, cutoff = 100e3, length = 101, decimate = 10 }
    :fm_demod{ deviation = 75e3 }
    :deemphasis{ tau = 75e-6 }
    :fir{ lowpass = 15e3, length = 101, decimate = 5 }
end)
