export const meta = {
  name: 'review',
  description: 'Review a change from several views, and keep the findings that skeptics cannot refute',
  whenToUse: 'Before merging. args: "what to review", or { target, views, skeptics }',
  phases: [
    { title: 'Review', detail: 'one reader for each view', model: 'sonnet' },
    { title: 'Refute', detail: 'skeptics vote on each finding', model: 'haiku' },
  ],
}

const options = typeof args === 'string' ? { target: args } : (args ?? {})
const target =
  options.target ?? 'the uncommitted changes in this repository, or its last commit if there are none'
const views = options.views ?? [
  'correctness: wrong results, missed cases, broken error handling',
  'security: untrusted input, secrets, permissions',
  'tests: changed behaviour that no test would catch',
]
const skeptics = options.skeptics ?? 3
if (!Array.isArray(views) || views.length === 0) throw new Error('views must be a list of texts')
if (!Number.isInteger(skeptics) || skeptics < 1) throw new Error('skeptics must be 1 or more')

const object = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
})
const SEVERITIES = ['high', 'medium', 'low']
const FINDINGS = object({
  findings: {
    type: 'array',
    maxItems: 10,
    items: object({
      file: { type: 'string' },
      line: { type: 'integer' },
      severity: { type: 'string', enum: SEVERITIES },
      problem: { type: 'string', description: 'What goes wrong, and on which input' },
    }),
  },
})
const VOTE = object({ refuted: { type: 'boolean' }, reason: { type: 'string' } })

const read = (view) =>
  agent(
    `Review ${target}

Look only at ${view}.
Read the code around each change before you judge it. Report defects that you can point to, not
matters of taste. An empty list is a good answer. Change no file.`,
    { label: `review ${view.split(':')[0]}`, phase: 'Review', model: 'sonnet', schema: FINDINGS },
  )

const vote = (finding, seat) =>
  agent(
    `You are skeptic ${seat} of ${skeptics} in a review of ${target}

A reviewer claims this: ${JSON.stringify(finding)}
Read the code and try to show that the claim is wrong. It is refuted if the code does not do what
the claim says, or if no input can reach it. Change no file.`,
    { label: `refute ${finding.file}:${finding.line} #${seat}`, phase: 'Refute', model: 'haiku', schema: VOTE },
  )

// The verdict needs every vote. A missing vote counts for neither side.
async function judge(finding) {
  const seats = Array.from({ length: skeptics }, (_, index) => () => vote(finding, index + 1))
  const votes = await parallel(seats) // a majority is of all the seats
  const count = (refuted) => votes.filter((cast) => cast?.refuted === refuted).length
  const verdict = count(true) > skeptics / 2 ? 'refuted' : count(false) > skeptics / 2 ? 'confirmed' : 'undecided'
  return { ...finding, verdict, votes }
}

// A view's findings go to the skeptics while the other views are still being read.
const judged = await pipeline(views, read, ({ findings }, view) =>
  Promise.all(findings.map((finding) => judge({ ...finding, view }))),
)

const unreviewed = views.filter((_, index) => judged[index] === null)
if (unreviewed.length === views.length) throw new Error('no reviewer answered, so nothing was reviewed')

const findings = judged
  .flatMap((list) => list ?? [])
  .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
const withVerdict = (verdict) => findings.filter((finding) => finding.verdict === verdict)
const [confirmed, undecided, refuted] = ['confirmed', 'undecided', 'refuted'].map(withVerdict)
log(
  `${confirmed.length} confirmed, ${undecided.length} undecided, ${refuted.length} refuted; ` +
    `${unreviewed.length} of ${views.length} views failed`,
)
return { confirmed, undecided, refuted, unreviewed }
