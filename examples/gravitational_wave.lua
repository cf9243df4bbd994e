-- Finds GW150914, the first gravitational wave detected, in 32 s of strain from both LIGO sites.
--
--     weir run examples/gravitational_wave.lua input=GW150914_H1_L1_x1e17.wav
--
-- The data are from the Gravitational Wave Open Science Center, a service of LIGO Laboratory, the
-- LIGO Scientific Collaboration, the Virgo Collaboration and KAGRA (CC BY 4.0). The wave peaks at
-- sample 67,259 in Livingston, and 7.6 ms later, at sample 67,290, in Hanford.

local input = param("input", "GW150914_H1_L1_x1e17.wav", "strain x 1e17: Hanford, Livingston")
local output = param("output", "strain.csv", "file for the filtered strain")
local level = param("level", 1.2e-4, "smallest peak to report; the noise's RMS is about 1.5e-5")

local detectors = { "Hanford", "Livingston" }
local settling = 4 -- seconds for which the filters ring after the start

local strain = stream("ligo")
  :wav_in{ path = input }
  :iir{ name = "band", bandpass = { 50, 250 }, order = 8 }
for _, mains in ipairs{ 60, 120, 180 } do
  strain = strain:iir{ name = "notch" .. mains, notch = mains, q = mains / 2 }
end
strain:csv_out{ path = output }

-- x + |x| is zero wherever x is negative, so only the peaks above `level` are left. The slope
-- turns negative one sample after each of them.
local excess = strain:magnitude{}:offset{ value = -level }
excess
  :add{ with = excess:magnitude{} }
  :fir{ name = "slope", taps = { 1, -1 } }
  :threshold{ name = "past_peak", level = 0, edge = "falling" }
  :discard{}

on("ligo/past_peak", function(event)
  if event.time > settling then
    local detector, sample = detectors[event.channel], event.sample - 1
    print(("%s: peak at sample %d, %.3f s"):format(detector, sample, event.time))
  end
end)
