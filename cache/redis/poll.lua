-- Reports in for one cluster, and takes, renews or hands over its lease.
local lease, head, fields, stream, members, wants = unpack(KEYS)
local me, load, lease_ms, keep_ms, mode = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4], ARGV[5]

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if mode == 'look' then
  redis.call('HDEL', members, me)
else
  redis.call('HSET', members, me, load .. ' ' .. now)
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

local holder = redis.call('GET', lease)
if holder == me and mode == 'look' then
  holder = idlest
elseif holder == me and mode == 'share' and load - least >= 2 then
  holder = idlest
elseif holder == me or (not holder and mode ~= 'look' and load <= least) then
  holder = me
else
  lease_ms = nil
end
if lease_ms and holder then
  redis.call('SET', lease, holder, 'PX', lease_ms)
elseif lease_ms then
  redis.call('DEL', lease)
end

local wanted = {}
if holder == me then
  wanted = redis.call('SMEMBERS', wants)
  redis.call('DEL', wants)
end
for _, key in ipairs({ head, fields, stream, members, wants }) do
  redis.call('PEXPIRE', key, keep_ms)
end
return { holder or '', redis.call('HGET', head, 'link') or '', unpack(wanted) }
