-- Averaged power spectra, in decibels.
require("harness").stream("s", { type = "cf32", rate = 2.4e6, period = 32768 }, function(signal)
  return signal:psd{ size = 1024, average = 16, db = true }
end)
