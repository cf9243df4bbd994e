-- Records a band to SigMF, demodulates FM stations to WAV, and writes the band's spectrum.
--
--     weir run examples/jobs/radio_monitor.lua [driver=rtlsdr]
--     weir console lua 'listen("third", 700e3)'
--     weir console set first/tune.center -400e3
--     weir console remove second

local driver = param("driver", "", "a SoapySDR driver; a generator stands in if empty")
local frequency = param("frequency", 100e6, "the centre of the band in Hz")
local seconds = param("seconds", 10, "length of the generator's signal")
local pace = param("pace", true, "whether the generator keeps to real time")
local rate = 2.4e6

-- Three stations, each with a tone at half of full deviation, over noise.
local function generator()
  local stations = stream("air", { priority = 9 })
    :siggen{ wave = "zero", rate = rate / 16, seconds = seconds, pace = pace }
    :lua{ channels = 3, type = "cf32", code = [[
      local function station(tone)
        local phase = 37.5e3 / tone * math.sin(2 * math.pi * tone * time())
        return math.cos(phase), math.sin(phase)
      end
      function process()
        local a, b = station(500)
        local c, d = station(1000)
        return a, b, c, d, station(2000)
      end
    ]] }
    :resample{ rate = rate, length = 16 }
    :ddc{ center = { -250e3, 400e3, -700e3 }, length = 1 }
    :matrix{ weights = { 0.3, 0.2, 0.1 } }
  local noise = stream("noise", { priority = 9 })
    :siggen{ wave = "noise", amplitude = 0.02, type = "cf32", rate = rate, seconds = seconds }
  return stations:add{ with = noise }:convert{ name = "iq", type = "cu8" }
end

local band = driver == "" and generator() or stream("air", { priority = 9 })
  :soapy_in{ name = "iq", driver = driver, frequency = frequency, rate = rate, type = "cu8" }

stream("recorder", { from = band, priority = 8 })
  :sigmf_out{ path = "band", frequency = driver == "" and frequency or nil }

stream("spectrum", { from = band, priority = 2 })
  :psd{ size = 1000, average = 1200, db = true }
  :csv_out{ path = "spectrum.csv" }

-- Global, so that the console can call it. `offset` is in Hz from the centre of the band.
-- luacheck: globals listen
function listen(name, offset)
  stream(name, { from = band, latency = 0.02 })
    :ddc{ name = "tune", center = offset, decimate = 10, cutoff = 100e3 }
    :fm_demod{ deviation = 75e3 }
    :deemphasis{}
    :resample{ rate = 48e3 }
    :wav_out{ name = "sound", path = name .. ".wav", type = "i16" }
end

listen("first", 250e3)
listen("second", -400e3)
