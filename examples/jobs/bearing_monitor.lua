-- Watches eight accelerometers. A damaged bearing rings at each ball's passing, so the spectrum of
-- the ringing's envelope has a line at that frequency. The signal around each alarm is kept.
--
--     weir run examples/jobs/bearing_monitor.lua [card=hw:1]
--     weir console trial watch/band iir 'bandpass={3500,4500}'
--     weir console compare watch/band
--     weir console promote watch/band

local card = param("card", "", "the ALSA device of the digitiser; a generator stands in if empty")
local level = param("level", 0.04, "the band's RMS that raises an alarm")
local seconds = param("seconds", 10, "length of the generator's signal")
local pace = param("pace", true, "whether the generator keeps to real time")
local rate, channels = 51200, 8

-- Noise, and from 3 s on channel 3 a ringing at 4 kHz, 107 times a second.
local function generator()
  local fault = stream("machine", { priority = 9 })
    :siggen{ wave = "ramp", frequency = 107, rate = rate, seconds = seconds, pace = pace }
    :lua{ code = [[time() < 3 and 0
      or 0.4 * math.exp(-5 * (x + 1)) * math.sin(2 * math.pi * 4000 * (x + 1) / 214)]] }
    :matrix{ weights = { { 0 }, { 0 }, { 1 }, { 0 }, { 0 }, { 0 }, { 0 }, { 0 } } }
  local noise = stream("noise", { priority = 9 })
    :siggen{ wave = "noise", amplitude = 0.1, channels = channels, rate = rate, seconds = seconds }
  return fault:add{ name = "sensors", with = noise }
end

local sensors = card == "" and generator() or stream("machine", { priority = 9 })
  :audio_in{ name = "sensors", card = card, rate = rate, channels = channels }

local band = stream("watch", { from = sensors, priority = 7 })
  :iir{ name = "band", bandpass = { 2000, 5000 } }

local rms = band:stats{ measure = "rms", seconds = 0.1 }
rms:csv_out{ path = "rms.csv" }
local alarm = rms:threshold{ name = "alarm", level = level, release = 0.8 * level }

stream("envelope", { from = band, priority = 3 })
  :magnitude{}
  :fir{ lowpass = 800, decimate = 25 }
  :iir{ highpass = 10, order = 2 }
  :psd{ size = 2048, db = true }
  :csv_out{ path = "envelope.csv" }

stream("evidence", { from = sensors, priority = 7 })
  :capture{ trigger = alarm, before = 1, after = 1 }
  :sigmf_out{ path = "alarms" }

on(alarm, function(event)
  print(("alarm on channel %d at %.1f s: RMS %.3f"):format(event.channel, event.time, event.value))
end)
