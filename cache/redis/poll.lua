-- Reports in for one cluster, and takes, renews or hands over its lease.
local lease, head, fields, stream, members, wants = unpack(KEYS)
local me, load, lease_ms, keep_ms, mode = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4], ARGV[5]

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
-- A full server refuses a script's first write or none, so this comes first in every mode.
redis.call('HSET', members, me, load .. ' ' .. now)
if mode == 'look' then
  redis.call('HDEL', members, me)
end
for i = 6, #ARGV do
  redis.call('SADD', wants, ARGV[i])
end

-- Find the other member that holds the fewest leases.
local idlest, least = nil, math.huge
local all = redis.call('HGETALL', members)
for i = 1, #all, 2 do
  local theirs, seen = string.match(all[i + 1], '(%d+) (%d+)')
  if now - tonumber(seen) > lease_ms / 4 then
    redis.call('HDEL', members, all[i])
  elseif all[i] ~= me and tonumber(theirs) < least then
    idlest, least = all[i], tonumber(theirs)
  end
end

local before = redis.call('GET', lease)
local holder = before
if before == me and (mode == 'look' or mode == 'share' and load - least >= 2) then
  holder = idlest
elseif not before and (mode == 'take' or mode ~= 'look' and load <= least) then
  holder = me
end
if not holder then
  redis.call('DEL', lease)
elseif holder == me or holder ~= before then
  redis.call('SET', lease, holder, 'PX', lease_ms)
end

-- What is published counts as live only once the present holder has written.
if not holder or holder ~= before then
  redis.call('HDEL', head, 'live')
end
if redis.call('EXISTS', fields) == 0 then
  redis.call('DEL', head)
end
for _, key in ipairs({ head, fields, stream, members, wants }) do
  redis.call('PEXPIRE', key, keep_ms)
end
local published = redis.call('HMGET', head, 'link', 'live')
local wanted = holder == me and redis.call('SPOP', wants, 512) or {}
return { holder or '', published[1] or '', published[2] or '', unpack(wanted) }
