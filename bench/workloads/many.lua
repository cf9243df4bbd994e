-- Many light streams, each with a source and a sink of its own.
local harness = require("harness")
for i = 1, param("streams", 200, "number of streams") do
  harness.stream("s" .. i, { type = "f32", rate = 2.4e6, period = 1024, seed = i }, function(signal)
    return signal:gain{ factor = 0.999 }:fir{ lowpass = 480e3, length = 32 }
  end)
end
