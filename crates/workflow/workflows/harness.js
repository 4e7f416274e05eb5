export const meta = {
  name: 'harness',
  description: 'Build, extend or maintain the roles, workflow and trigger skill for one domain',
  phases: [
    { title: 'Audit', detail: 'report drift; choose new, extend or maintain', model: 'haiku' },
    { title: 'Analyze', detail: 'roles, data flow and tiers', model: 'opus' },
    { title: 'Design', detail: 'several candidates, scored by a panel', model: 'opus' },
    { title: 'Generate', detail: "each new role's instructions", model: 'sonnet' },
    { title: 'Verify', detail: 'strict lint, then adversarial review', model: 'sonnet' },
    { title: 'Register', detail: 'write the files and the manifest', model: 'haiku' },
  ],
}

// `args` is muster's scan of the project. Models fill in a blueprint; muster turns it into files,
// and writes none until Register.
const { domain, request, existing, drift } = args

const object = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
})
const text = (description) => ({ type: 'string', description })
const oneOf = (values, description) => ({ type: 'string', enum: values, description })
const list = (items, minItems, maxItems) => ({ type: 'array', items, minItems, maxItems })
const show = (value) => JSON.stringify(value, null, 1)
const slug = (name) => name.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join('-').substring(0, 40) ?? 'unnamed'

const subject = `A harness is a set of agent roles and a fixed workflow that runs them.
This one is for the domain "${domain}". The user asks: ${request}
${existing ? `It has now: ${show(existing.blueprint)}` : 'It does not exist yet.'}
Change no file.`

async function ask(label, model, task, schema) {
  const answer = await agent(`${subject}\n\n${task}`, { label, model, schema })
  if (!answer) throw new Error(`no answer for "${label}"; resume the run to ask again`)
  return answer
}

function answered(what, results) {
  const present = results.filter(Boolean)
  if (present.length < results.length) log(`only ${present.length} of ${results.length} ${what} answered`)
  if (present.length === 0) throw new Error(`none of the ${what} answered`)
  return present
}

function distinct(what, items, nameOf, taken) {
  const seen = new Set(taken)
  return items.filter((item) => {
    if (!seen.has(nameOf(item))) return seen.add(nameOf(item))
    log(`skipped the ${what} "${nameOf(item)}": there is one already`)
  })
}

function audit() {
  phase('Audit')
  for (const { path, problem } of drift) log(`drift: ${path} ${problem}`)
  const modes = args.mode ? [args.mode] : existing ? ['extend', 'maintain'] : ['new']
  return ask(
    'audit',
    'haiku',
    `A scan found this drift: ${show(drift)}
Look at the project, and note what a harness for this domain must respect. Then choose: "extend" if
the request needs a role or a stage that is missing, "maintain" if it only needs checking or repair.`,
    object({ mode: oneOf(modes, 'What to do'), notes: text('Languages, commands and conventions of the project') }),
  )
}

async function analyze(notes, known) {
  phase('Analyze')
  const role = object({
    name: text('Lower case with hyphens, such as api-reviewer'),
    purpose: text('One sentence'),
    tier: oneOf(['sonnet', 'haiku', 'opus'], 'haiku to look up, sonnet to make, opus for hard judgement'),
  })
  const analysis = await ask(
    'analyze',
    'opus',
    `Notes on the project: ${notes}
Name the fewest new roles that the request needs, each with one job and the cheapest tier that can do
it. One role must check the work of the others. To reuse one of these, give its name: ${show(args.other_roles)}`,
    object({
      roles: list(role, known.length ? 0 : 1, 8),
      data_flow: text('What each role needs, and what it hands on'),
      description: text('What the whole harness does, in one sentence'),
      triggers: list(text('Words in which a user would ask for this work'), 1, 8),
    }),
  )
  const roles = analysis.roles.map((found) => ({ ...found, name: slug(found.name) }))
  return { ...analysis, roles: distinct('role', roles, (found) => found.name, known) }
}

async function design(analysis, names, titles) {
  phase('Design')
  const stage = object({
    title: text('One or two words'),
    role: oneOf(names, 'Who does it'),
    task: text('What to do, as an instruction'),
    runs: oneOf(['once', 'per_item'], 'per_item: once for each of the items that the stage before gave'),
    fields: list(
      object({
        name: text('snake_case'),
        type: oneOf(['text', 'list', 'number', 'boolean'], 'Its type'),
        description: text('What it holds'),
      }),
      0,
      8,
    ),
  })
  const CANDIDATE = object({
    stages: list(stage, 1, 8),
    reviewer: oneOf(names, 'Who verifies the result, in a last stage that is added for you'),
    ...(titles.length ? { after: oneOf(titles.toReversed(), 'The present stage that the new ones follow') } : {}),
  })
  const aims = ['the fewest stages', 'the most work side by side', 'the earliest discovery of mistakes']
  const propose = (aim) => () =>
    ask(
      `design for ${aim}`,
      'opus',
      `The analysis: ${show(analysis)}
Design the new stages, aiming at ${aim}. Each stage sees the results of those before it, and gives a
summary, a list of items, and the fields that you add.`,
      CANDIDATE,
    )
  // The panel compares the candidates, so it needs them all.
  const candidates = answered('designers', await parallel(aims.map(propose)))

  const SCORES = object({
    scores: list({ type: 'integer', minimum: 0, maximum: 10 }, candidates.length, candidates.length),
  })
  const score = (criterion) => () =>
    ask(`score ${criterion}`, 'sonnet', `Score each design, in order, for ${criterion}: ${show(candidates)}`, SCORES)
  // The winner is by the sum of all scores.
  const panel = answered('judges', await parallel(['fit to the request', 'low cost', 'robustness'].map(score)))
  const totals = candidates.map((_, index) => panel.reduce((sum, { scores }) => sum + scores[index], 0))
  log(`the designs scored ${totals.join(', ')}`)
  return candidates[totals.indexOf(Math.max(...totals))]
}

async function plan(notes, before) {
  const known = before.roles.map((role) => role.name)
  const titles = before.stages.map((stage) => stage.title)
  const analysis = await analyze(notes, known)
  const chosen = await design(analysis, [...analysis.roles.map((role) => role.name), ...known], titles)

  const proposed = chosen.stages.map((stage) => ({ ...stage, id: slug(stage.title) }))
  const added = distinct('stage', proposed, (stage) => stage.id, before.stages.map((stage) => stage.id))
  const stages = before.stages.toSpliced(titles.indexOf(chosen.after) + 1, 0, ...added)
  const reviewer = before.reviewer ?? chosen.reviewer
  const roles = analysis.roles.filter(({ name }) => {
    if (name === reviewer || stages.some((stage) => stage.role === name)) return true
    log(`dropped the role "${name}": no stage uses it`)
  })
  if (roles.length > 0 && [...before.roles, ...roles].every((role) => role.tier === 'opus')) {
    log(`moved "${roles[0].name}" to sonnet: every role was on the top tier`)
    roles[0].tier = 'sonnet'
  }
  const triggers = [...new Set([...before.triggers, ...analysis.triggers])]
  return { description: analysis.description, triggers, roles, stages, reviewer, added }
}

async function generate(before, { roles, added, ...planned }, objections) {
  phase('Generate')
  const repair = objections.length ? `\nReviewers refused the last draft. Meet their objections: ${show(objections)}` : ''
  const write = async (role) => {
    if (args.other_roles.includes(role.name)) return role
    const written = await ask(
      `write ${role.name}`,
      'sonnet',
      `The stages: ${show(planned.stages)}
Write the standing instructions for this role: ${show(role)}
Say how to work, what good work looks like, and what to do when input is missing.${repair}`,
      object({
        instructions: text('Markdown, in the second person, under 60 lines'),
        skill: text('Reference material that is too long for the instructions, or an empty string'),
      }),
    )
    return { ...role, ...written }
  }
  const blueprint = { ...planned, roles: [...before.roles, ...(await Promise.all(roles.map(write)))] }
  if (!args.edited_workflow || before.stages.length === 0) return { blueprint }

  const { script } = await ask(
    'extend the edited workflow',
    'opus',
    `Someone has edited the workflow by hand:\n${args.edited_workflow}
Add these stages in its style, and keep all else as it is: ${show(added)}${repair}`,
    object({ script: text('The whole script') }),
  )
  return { blueprint, script }
}

// Gives the objections to a draft; none means that it passed.
async function verify(draft) {
  phase('Verify')
  const { files, problems } = await service('draft', draft)
  if (problems.length > 0) return problems
  const attack = (angle) => () =>
    ask(
      `attack ${angle}`,
      'sonnet',
      `Its files: ${show(files)}
Try to break this harness through ${angle}. Approve unless you find a flaw that would make it fail
the request, and state each such flaw.`,
      object({ approved: { type: 'boolean', examples: [true] }, flaws: list(text('What fails, and when'), 0, 5) }),
    )
  const angles = ['the handoffs between stages', 'vague or clashing instructions', 'work that nothing checks']
  // A majority of all three decides.
  const reviews = answered('reviewers', await parallel(angles.map(attack)))
  const flaws = reviews.flatMap((review) => review.flaws)
  if (reviews.filter((review) => review.approved).length < 2) return ['most reviewers did not approve', ...flaws]
  for (const flaw of flaws) log(`outvoted objection: ${flaw}`)
  return []
}

const { mode, notes } = await audit()
let draft, objections
if (mode === 'maintain') {
  draft = { mode, blueprint: existing.blueprint }
  objections = await verify(draft)
} else {
  const before = mode === 'extend' ? existing.blueprint : { roles: [], stages: [], triggers: [] }
  const planned = await plan(notes, before)
  objections = []
  for (let round = 0; round < 2; round++) {
    draft = { mode, ...(await generate(before, planned, objections)) }
    objections = await verify(draft)
    if (objections.length === 0) break
  }
}
if (objections.length > 0) {
  throw new Error(`the harness failed verification, and nothing was written:\n${objections.join('\n')}`)
}

phase('Register')
const { summary } = await ask(
  'describe the change',
  'haiku',
  `This was a build in mode "${mode}". The stages are now ${show(draft.blueprint.stages.map((stage) => stage.title))}.
Describe the change for the history in CLAUDE.md.`,
  object({ summary: text('One short line, with no date') }),
)
return { domain, mode, ...(await service('register', { ...draft, summary })) }
