-- The two ends of every throughput workload. With `record`, they also write what passes them, so
-- that the very script that is timed can be compared with SciPy.
local record = param("record", "", "a directory for each stream's input and output")
local items = param("items", 0, "items that each source gives; 0 for no end")

local harness = {}

-- Calls `work` with repeating noise of the given format, and ends the stream at what it returns.
function harness.stream(name, format, work)
  local source = stream(name):siggen{
    name = "in", wave = "noise", type = format.type, channels = format.channels,
    rate = format.rate, period = format.period, seed = format.seed,
    seconds = items > 0 and items / format.rate or nil,
  }
  local result = work(source)
  if record == "" then
    result:discard{ name = "out" }
  else
    source:raw_out{ path = record .. "/" .. name .. ".in" }
    result:raw_out{ name = "out", path = record .. "/" .. name .. ".out" }
  end
end

return harness
