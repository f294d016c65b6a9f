-- Publishes one entry for a cluster, if the caller holds its lease and knows its head.
local lease, head, fields, stream = unpack(KEYS)
local me, previous, link, mode, last, ops, keep, keep_ms, live, identity, authority = unpack(ARGV, 1, 11)

if redis.call('GET', lease) ~= me then
  return redis.error_reply('FENCED the lease is lost')
end
if previous ~= '' and (redis.call('HGET', head, 'link') ~= previous or redis.call('EXISTS', fields) == 0) then
  return redis.error_reply('FENCED the published data has changed')
end

-- A script that has written once may go on beyond maxmemory, so the first
-- write is one that a server out of memory refuses. The head stays invalid until the last write.
redis.call('HSET', head, 'link', '', 'entry', '')
if previous == '' then
  redis.call('UNLINK', fields, stream)
end
for i = 12, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', fields, ARGV[i])
  else
    redis.call('HSET', fields, ARGV[i], ARGV[i + 1])
  end
end

-- While all fields are being rewritten there is nothing to follow or load.
local entry = ''
if mode == 'append' or last == '1' then
  if mode ~= 'append' then
    previous = ''
  end
  entry = redis.call('XADD', stream, 'MAXLEN', keep, '*', 'previous', previous, 'link', link, 'identity', identity, 'authority', authority, 'ops', ops)
end
redis.call('HSET', head, 'link', link, 'entry', entry, 'whole', last, 'live', live, 'identity', identity, 'authority', authority)
for _, key in ipairs({ head, fields, stream }) do
  redis.call('PEXPIRE', key, keep_ms)
end
return entry
