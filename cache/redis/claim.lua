-- Renews or, given no text, withdraws a replica's claim on one address. Returns the other live claims, each after its replica's ID.
local claims, me, claim, claim_ms = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if claim == '' then
  redis.call('HDEL', claims, me)
else
  -- A full server still tells of the others.
  redis.pcall('HSET', claims, me, now .. ' ' .. claim)
  redis.call('PEXPIRE', claims, claim_ms)
end

local others = {}
local all = redis.call('HGETALL', claims)
for i = 1, #all, 2 do
  local seen, theirs = string.match(all[i + 1], '^(%d+) (.*)$')
  if not seen or now - tonumber(seen) > claim_ms then
    redis.call('HDEL', claims, all[i])
  elseif all[i] ~= me then
    table.insert(others, all[i])
    table.insert(others, theirs)
  end
end
return others
