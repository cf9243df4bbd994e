-- Plays a square wave in real time, and swaps a filter in while it runs: `make run`.
-- It reads and writes no file. Time runs down the page.
local rate = 240
local seconds = param("seconds", 3.5, "how long to play")
local swap_at = param("swap_at", 1.5, "signal time of the swap")

local shaped = stream("demo")
  :siggen{ wave = "square", frequency = 1, rate = rate, seconds = seconds, pace = true }
  :gain{ name = "shaper", factor = 1 }
shaped:discard{}

-- The new filter passes only the fundamental. It is given the signal's past, so its first output
-- is already right, and no sample is lost or repeated.
edit({ at = swap_at }, function()
  replace("demo/shaper", "fir", { lowpass = 2, length = rate * 2 + 1 })
end)

-- The picture: a second stream lifts the signal above zero and chops it, so that each rising edge
-- is an event that carries the signal's value.
local lift = 2
local strobe = stream("strobe")
  :siggen{ wave = "square", frequency = 12, rate = rate, seconds = seconds, pace = true }
stream("plot", { from = shaped })
  :offset{ value = lift }
  :multiply{ with = strobe }
  :threshold{ name = "tick", level = 0 }

local swapped = false
on("plot/tick", function(event)
  if event.time >= swap_at and not swapped then
    swapped = true
    print(("-"):rep(12) .. " gain is replaced by a low-pass filter " .. ("-"):rep(12))
  end
  local column = math.floor(26.5 + 18 * (event.value - lift))
  print(("%5.2f s |%s*"):format(event.time, (" "):rep(column)))
end)
