-- Eight blocks of arithmetic in series.
require("harness").stream("s", { type = "f32", rate = 2.4e6, period = 65536 }, function(signal)
  for _ = 1, 4 do
    signal = signal:gain{ factor = 0.999 }:offset{ value = 0.001 }
  end
  return signal
end)
