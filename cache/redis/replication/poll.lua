-- Records a replica's heartbeat for one cluster, and takes, renews or hands over its lease.
local lease, head, fields, stream, members, wants = unpack(KEYS)
local me, load, lease_ms, keep_ms, mode = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4], ARGV[5]
-- How long ago this replica last reached the cluster, or else began to fail to. Each is -1 if it does not apply.
local reached_ago, failed_ago = tonumber(ARGV[6]), tonumber(ARGV[7])

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
-- A server that is out of memory can refuse only the first write of a script, so this comes first in every mode.
redis.call('HSET', members, me, string.format('%d %.0f %.0f', load, now, reached_ago < 0 and 0 or now - reached_ago))
if mode == 'release' then
  redis.call('HDEL', members, me)
end
for i = 8, #ARGV do
  redis.call('SADD', wants, ARGV[i])
end

-- Of the other members, find the one with the fewest leases: among all, and among those that reach the
-- cluster. A success from before this replica's failure does not count, as the cluster may be down for all.
local any, reaching = { load = math.huge }, { load = math.huge }
local reached_after = failed_ago < 0 and 0 or now - failed_ago
local all = redis.call('HGETALL', members)
for i = 1, #all, 2 do
  local theirs, seen, reached = string.match(all[i + 1], '(%d+) (%d+) (%d+)')
  local member = { id = all[i], load = tonumber(theirs) }
  if now - tonumber(seen) > lease_ms / 4 then
    redis.call('HDEL', members, all[i])
  elseif member.id ~= me then
    if member.load < any.load then
      any = member
    end
    if member.load < reaching.load and tonumber(reached) > reached_after then
      reaching = member
    end
  end
end

local before = redis.call('GET', lease)
local holder = before
if before == me then
  if mode == 'release' then
    holder = reaching.id or any.id
  elseif mode == 'yield' and reaching.id or mode == 'rebalance' and load - reaching.load >= 2 then
    holder = reaching.id
  end
elseif not before and mode ~= 'release' and (reached_ago >= 0 or not reaching.id) then
  local competitor = reached_ago >= 0 and reaching or any
  if mode == 'take' or load <= competitor.load then
    holder = me
  end
end
if not holder then
  redis.call('DEL', lease)
elseif holder == me or holder ~= before then
  redis.call('SET', lease, holder, 'PX', lease_ms)
end

-- What is published counts as live only after the current holder has written.
if not holder or holder ~= before then
  redis.call('HDEL', head, 'live')
end
if redis.call('EXISTS', fields) == 0 then
  redis.call('DEL', head)
end
for _, key in ipairs({ head, fields, stream, members, wants }) do
  redis.call('PEXPIRE', key, keep_ms)
end
local published = redis.call('HMGET', head, 'link', 'live', 'identity', 'authority')
local wanted = holder == me and redis.call('SPOP', wants, 512) or {}
return { holder or '', published[1] or '', published[2] or '', published[3] or '', published[4] or '', unpack(wanted) }
