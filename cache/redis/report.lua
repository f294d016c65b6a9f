-- Renews a replica's identity report for one address, or deletes it if that is empty. Returns the other replicas' IDs and reports, in pairs.
local reports, me, report, ttl_ms = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if report == '' then
  redis.call('HDEL', reports, me)
else
  -- pcall, so that a server that is out of memory still returns the others.
  redis.pcall('HSET', reports, me, now .. ' ' .. report)
  redis.call('PEXPIRE', reports, ttl_ms)
end

local others = {}
local all = redis.call('HGETALL', reports)
for i = 1, #all, 2 do
  local seen, theirs = string.match(all[i + 1], '^(%d+) (.*)$')
  if not seen or now - tonumber(seen) > ttl_ms then
    redis.call('HDEL', reports, all[i])
  elseif all[i] ~= me then
    table.insert(others, all[i])
    table.insert(others, theirs)
  end
end
return others
