-- A scheduling policy of one's own: each worker goes to the pool with the most work for each of
-- its workers. The load moves from one stream to the other every two seconds, and the workers
-- follow it.
--
--   weir run examples/policy.lua --workers 3 --for 10     (and `weir top` beside it)
local rate = 1e4
local heavy = param("heavy", 0.6, "cores that the busy stream needs")
local light = heavy / 20

for _, name in ipairs{ "east", "west" } do
  stream(name, { pool = pool(name, { min = 1 }) })
    :siggen{ wave = "noise", rate = rate, pace = true }
    :burn{ name = "work", cost = (name == "east" and heavy or light) / rate }
    :discard{}
end

every(2, function()
  local east, west = get("east/work.cost"), get("west/work.cost")
  edit(function()
    set("east/work.cost", west)
    set("west/work.cost", east)
  end)
end)

-- How busy a pool's workers would each be if it had `change` more of them.
local function strain(p, change)
  if p.finished == 0 then return 0 end
  return p.busy / (p.workers + change)
end

policy(function(pools, workers)
  local needy
  for _, p in pairs(pools) do
    if p.workers < p.max and (not needy or strain(p, 0) > strain(needy, 0)) then needy = p end
  end
  -- One move at a time, and only if the giver stays well below the taker.
  for number, worker in ipairs(workers) do
    local giver = pools[worker.pool]
    if needy and giver.workers > giver.min and 2 * strain(giver, -1) < strain(needy, 0) then
      print(("worker %d: %s -> %s"):format(number, giver.name, needy.name))
      worker.pool = needy.name
      return
    end
  end
end)
