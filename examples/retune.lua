-- A receiver to practise on with the console. It makes its own band, so it needs no radio and no
-- file, and it runs until it is stopped.
--
--     weir run examples/retune.lua
--     weir console                      (in another terminal; docs/console.md walks through it)

local rate = 2.4e6

local band = stream("band", { priority = 9 })
local air = band:siggen{ name = "noise", wave = "noise", type = "cf32", amplitude = 0.02,
                         rate = rate, pace = true }

-- A carrier and a weaker neighbour beat together, which an FM receiver hears as a tone.
local function station(name, frequency, tone)
  local carrier = band:siggen{ name = name, type = "cf32", frequency = frequency, amplitude = 0.3,
                               rate = rate }
  local sideband = band:siggen{ name = name .. "_tone", type = "cf32", frequency = frequency + tone,
                                amplitude = 0.03, rate = rate }
  return carrier:add{ name = name .. "_sum", with = sideband }
end

air = air:add{ with = station("east", 250e3, 1000) }
         :add{ name = "air", with = station("west", -400e3, 3000) }

stream("station", { from = air, latency = 0.02 })
  :ddc{ name = "tune", center = 250e3, decimate = 10, cutoff = 100e3 }
  :fm_demod{ deviation = 300 }
  :resample{ name = "audio", rate = 48e3 }
  :discard{}
