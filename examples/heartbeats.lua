-- Finds the beats in an electrocardiogram, and lists them in a CSV file.
--
--     weir run examples/heartbeats.lua input=100.wav
--
-- In record 100 of the MIT-BIH Arrhythmia Database (G. B. Moody and R. G. Mark, PhysioNet,
-- ODC-By 1.0) it finds all 2,273 reference beats and nothing else.

local input = param("input", "100.wav", "electrocardiogram to read, sampled at about 360 Hz")
local output = param("output", "beats.csv", "file that lists the beats")
local lead = param("lead", 1, "channel to search")
local counts_per_millivolt = param("counts_per_millivolt", 200, "scale of the 16-bit values")

stream("ecg")
  :wav_in{ path = input }
  :select{ channels = { lead } }
  :gain{ name = "millivolts", factor = 32768 / counts_per_millivolt }
  :iir{ name = "qrs", bandpass = { 8, 20 }, order = 2 }
  :magnitude{}
  :mean{ name = "envelope", length = 29 } -- 80 ms, the width of a QRS complex
  :threshold{ name = "beats", level = 0.13, holdoff = 0.25 }
  :csv_out{ path = output }
