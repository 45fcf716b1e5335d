// Drives the stand-in with E2B's official SDK, through each call that our back end makes.
const assert = require('node:assert/strict')
const { Sandbox } = require('e2b')

async function listed(metadata) {
  const ids = []
  for (const pages = Sandbox.list({ query: { metadata } }); pages.hasNext; ) {
    ids.push(...(await pages.nextItems()).map((info) => info.sandboxId))
  }
  return ids.sort()
}

async function main() {
  const metadata = { 'parallel-cc.owner': 'sdk' }
  const options = { timeoutMs: 600_000, metadata, allowInternetAccess: false, network: { allowPublicTraffic: false } }
  const boxes = await Promise.all([1, 2, 3].map(() => Sandbox.create('base', options)))
  assert.deepEqual(await listed(metadata), boxes.map((box) => box.sandboxId).sort())
  assert.deepEqual(await listed({ 'parallel-cc.owner': 'other' }), [])

  const box = await Sandbox.connect(boxes[0].sandboxId)
  assert.equal(await box.isRunning(), true)
  await box.setTimeout(1_200_000)
  assert.ok((await box.getInfo()).endAt - Date.now() > 1_000_000)

  const ran = await box.commands.run('whoami; echo $GIVEN >&2', { envs: { GIVEN: 'yes' } })
  assert.deepEqual([ran.stdout, ran.stderr, ran.exitCode], ['user\n', 'yes\n', 0])
  assert.equal((await box.commands.run('whoami', { user: 'root' })).stdout, 'root\n')
  await assert.rejects(box.commands.run('exit 3'), { exitCode: 3 })
  await assert.rejects(box.commands.run('true', { cwd: '/absent' }), { name: 'InvalidArgumentError' })

  const cat = await box.commands.run('cat', { background: true, stdin: true })
  await box.commands.sendStdin(cat.pid, 'typed')
  await box.commands.closeStdin(cat.pid)
  assert.equal((await cat.wait()).stdout, 'typed')
  const sleeper = await box.commands.run('sleep 600', { background: true })
  assert.equal(await sleeper.kill(), true)
  await assert.rejects(sleeper.wait(), { exitCode: -1 })
  assert.equal(await box.commands.kill(sleeper.pid), false)

  const bytes = Uint8Array.from([0, 255, 10, 13])
  await box.files.write('/tmp/new/file', bytes.buffer)
  assert.deepEqual(await box.files.read('/tmp/new/file', { format: 'bytes' }), bytes)
  await assert.rejects(box.files.read('/absent'), /not exist/)

  await assert.rejects(Sandbox.create('base', { apiKey: 'e2b_' + '0'.repeat(40) }), { name: 'AuthenticationError' })
  for (const one of boxes) assert.equal(await Sandbox.kill(one.sandboxId), true)
  assert.equal(await Sandbox.kill(box.sandboxId), false)
  assert.equal(await box.isRunning(), false)
  console.log('the SDK is content')
}

main().catch((error) => {
  console.error(error)
  process.exit(1)
})
