-- Sixteen lock-in amplifiers that must lose nothing, beside a microphone, a slow logger and 32
-- analysis streams that may fall behind.
--
--     weir run examples/jobs/test_rig.lua [port=5000] [card=default] [log=oven.csv]
--     weir console lua 'burden("extra", 3)'
--     weir console why extra

local port = param("port", 0, "UDP port of the digitiser; a generator stands in if 0")
local address = param("address", "127.0.0.1", "the local address that its packets come to")
local card = param("card", "", "the microphone's ALSA device; a generator stands in if empty")
local log = param("log", "", "the logger's CSV file; a generator stands in if empty")
local rate = param("rate", 1e6, "the digitiser's items per second")
local seconds = param("seconds", 10, "length of the generators' signals")
local pace = param("pace", true, "whether the generators and the file keep to real time")
local channels, reference = 16, rate / 10

-- Channel N has the reference at an amplitude of N / 1000, under far stronger noise.
local function generator()
  local amplitudes = {}
  for channel = 1, channels do amplitudes[channel] = { channel / 1000 } end
  local tones = stream("rig", { priority = 9 })
    :siggen{ frequency = reference, rate = rate, seconds = seconds, pace = pace }
    :matrix{ weights = amplitudes }
  local noise = stream("noise", { priority = 9 })
    :siggen{ wave = "noise", amplitude = 0.05, channels = channels, rate = rate, seconds = seconds }
  return tones:add{ with = noise }:convert{ name = "adc", type = "i16" }
end

local adc = port == 0 and generator() or stream("rig", { priority = 9 })
  :udp_in{ name = "adc", address = address, port = port, type = "i16", channels = channels,
           rate = rate, counter = { bytes = 8 } }

stream("lockin", { from = adc, priority = 9 })
  :ddc{ center = reference, decimate = 100, length = 400 }
  :integrate{ seconds = 0.1 }
  :magnitude{}
  :gain{ factor = 2 }
  :csv_out{ path = "lockin.csv" }

local sound = stream("sound", { priority = 7 })
sound = card == "" and sound:siggen{ frequency = 440, amplitude = 0.1, seconds = seconds,
                                     pace = pace }
  or sound:audio_in{ card = card, rate = 48000 }
sound:stats{ measure = "rms", seconds = 0.1 }:csv_out{ path = "sound.csv" }

local logger = stream("logger", { priority = 7 })
logger = log == "" and logger:siggen{ wave = "ramp", frequency = 0.01, rate = 10,
                                      seconds = seconds, pace = pace }
  or logger:csv_in{ path = log, pace = pace }
logger:integrate{ seconds = 1 }:csv_out{ path = "logger.csv" }

for channel = 1, channels do
  local one = stream("spectrum" .. channel, { from = adc, priority = 3 })
    :select{ channels = { channel } }
  one:psd{ size = 1024, average = 1000, db = true }
    :csv_out{ path = ("spectrum-%02d.csv"):format(channel) }

  local glitches = stream("glitch" .. channel, { from = one, priority = 2 })
    :fir{ name = "detector", highpass = rate / 4, length = 31 }
    :stats{ measure = "peak", seconds = 0.01 }
    :threshold{ level = 0.5 }
  on(glitches, function(event)
    print(("glitch on channel %d at %.2f s"):format(channel, event.time))
  end)
end

-- Adds a stream that needs so many cores. Global, so that the console can call it.
function burden(name, cores) -- luacheck: globals burden
  stream(name, { from = adc, priority = 1, buffer = 0.2 }):burn{ cost = cores / rate }:discard{}
end
