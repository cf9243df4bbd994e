-- The graph of closed_loop.c: finds spikes on a 384-channel probe, and records everything.
--
--     build/examples/jobs/closed_loop examples/jobs/closed_loop.lua [input=probe.i16]
--     weir console set loop/spikes.level -0.03
--     weir console set loop/band.bandpass '{500,5000}'

local probe = stream("loop", { priority = 9, latency = 0.001 })
  :app_in{ name = "probe", type = "i16", channels = 384, rate = 30000 }

local spikes = probe
  :reference{}
  :iir{ name = "band", bandpass = { 300, 6000 }, order = 2 }
  :threshold{ name = "spikes", level = -0.02, edge = "falling", holdoff = 0.001 }
spikes:app_out{ name = "found" }

stream("recorder", { from = probe, priority = 8 }):sigmf_out{ path = "probe" }
stream("log", { from = spikes }):csv_out{ path = "spikes.csv" }

-- Bulk work, which the loop must not wait for: the spectra of the field potentials.
stream("field", { from = probe, priority = 1, latency = 0.1 })
  :fir{ lowpass = 400, decimate = 30 }
  :psd{ size = 250, average = 4, db = true }
  :csv_out{ path = "field.csv" }
