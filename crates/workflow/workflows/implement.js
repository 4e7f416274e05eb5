export const meta = {
  name: 'implement',
  description: 'Make a change in a worktree, and retry until the real checks pass or a human is needed',
  whenToUse: 'For one well-stated task. args: "the task", or { task, check, attempts }',
  phases: [
    { title: 'Implement', detail: 'one agent, in a worktree', model: 'sonnet' },
    { title: 'Verify', detail: "the project's checks, run by muster" },
    { title: 'Escalate', detail: 'a human decides whether a stronger model tries', model: 'opus' },
  ],
}

const options = typeof args === 'string' ? { task: args } : (args ?? {})
const attempts = options.attempts ?? 3
if (!options.task) throw new Error(`say what to implement: --args '"the task"'`)
if (!Number.isInteger(attempts) || attempts < 1) throw new Error('attempts must be 1 or more')

const worktree = 'implement'
const REPORT = {
  type: 'object',
  properties: { summary: { type: 'string', description: 'What you changed, and why' } },
  required: ['summary'],
  additionalProperties: false,
}

const verify = (label) => check(options.check, { worktree, label, phase: 'Verify' })

// Before any tokens are spent, this shows that there are checks and that they can run.
let checked = await verify('checks before the change')
let summary = null
let tried = 0
const isDone = () => checked.ok && checked.worktree.changed

async function attempt(model) {
  tried += 1
  const state = !checked.ok
    ? `The checks fail now, with exit code ${checked.exit_code}:\n${checked.output}`
    : tried > 1
      ? 'The last attempt changed no file.'
      : 'The checks pass now.'
  const report = await agent(
    `Do this in the current folder: ${options.task}

${state}
${summary ? `The last attempt reported: ${summary}\n` : ''}
The checks will be run when you finish. Do not weaken, skip or delete a check to make it pass.`,
    { label: `attempt ${tried}`, phase: 'Implement', model, worktree, schema: REPORT },
  )
  if (!report) throw new Error(`the agent failed on attempt ${tried}; resume the run to try again`)
  summary = report.summary
  checked = await verify(`checks after attempt ${tried}`)
}

do await attempt('sonnet')
while (!isDone() && tried < attempts && budget.remaining() > 0)

if (!isDone()) {
  phase('Escalate')
  const why = checked.ok ? 'no file has changed (may the agent edit files?)' : 'the checks still fail'
  const where = checked.worktree.path
  const question = `After ${tried} attempt(s) at "${options.task}", ${why} in ${where}. Try once more with the top model?`
  if (await approve(question)) await attempt('opus')
  if (!isDone()) throw new Error(`not done after ${tried} attempt(s) in ${where}: ${why}\n${checked.output}`)
}

const { path, branch } = checked.worktree
return { summary, attempts: tried, worktree: path, branch, evidence: checked.evidence }
