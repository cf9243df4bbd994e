-- Records a band of FM broadcasts whole, while it demodulates one station and then another.
--
--     weir run examples/fm_receiver.lua input=band.cu8
--     rtl_sdr -f 100e6 -s 2.4e6 - | weir run examples/fm_receiver.lua input=-
--
-- The retune lands on an exact sample, and the recording does not notice it.

local input = param("input", "band.cu8", "complex 8-bit samples, as rtl_sdr writes them")
local rate = param("rate", 2.4e6, "their rate in Hz")
local first = param("first", 250e3, "the first station, in Hz from the centre of the band")
local second = param("second", -400e3, "the second station")
local retune = param("retune", 2.5, "when to change station, in seconds")
local tau = param("tau", 75e-6, "de-emphasis in seconds: 75e-6 in the Americas, 50e-6 in Europe")
local recording = param("recording", "recording.cu8", "file for the whole band")
local output = param("output", "station.wav", "file for the sound")

local radio = stream("radio", { priority = 9 })
  :raw_in{ name = "iq", path = input, type = "cu8", rate = rate }
radio:raw_out{ path = recording }

stream("station", { from = radio, latency = 0.02 })
  :ddc{ name = "tune", center = first, decimate = math.max(rate // 240e3, 1), cutoff = 100e3 }
  :fm_demod{ deviation = 75e3 }
  :deemphasis{ tau = tau }
  :resample{ rate = 48e3 }
  :wav_out{ path = output, type = "i16" }

edit({ at = retune }, function() set("station/tune.center", second) end)
