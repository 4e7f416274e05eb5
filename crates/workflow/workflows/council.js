export const meta = {
  name: 'council',
  description: 'Ask several advisers, once a human has approved the exact request. Gives advice, never approval',
  whenToUse: 'Only when the user asks for it. args: "the question", or { question, context, seats: [{ view, model, cli }] }',
  phases: [
    { title: 'Consent', detail: 'a human approves the hash of the request' },
    { title: 'Advise', detail: 'each seat answers alone' },
    { title: 'Cross-check', detail: 'where they agree, and where not', model: 'opus' },
  ],
}

const options = typeof args === 'string' ? { question: args } : (args ?? {})
if (!options.question) throw new Error(`give the question: --args '"the question"'`)

// All that the advisers are told comes from this object, so its hash covers the whole request.
const request = {
  question: options.question,
  context: options.context ?? '',
  seats: options.seats ?? [
    { view: 'the simplest thing that works', model: 'sonnet' },
    { view: 'what could go wrong', model: 'sonnet' },
    { view: 'what it costs to maintain', model: 'sonnet' },
  ],
}
const hash = sha256(JSON.stringify(request))

phase('Consent')
if (!(await approve(`Convene a council on request ${hash}? ${JSON.stringify(request)}`, { label: 'consent' }))) {
  throw new Error(`request ${hash} was not approved, so no adviser was asked`)
}

const object = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
})
const TEXT = { type: 'string' }
const LIST = { type: 'array', items: TEXT }
const OPINION = object({ advice: TEXT, reasons: LIST, risks: LIST })
const DIGEST = object({ advice: TEXT, agreed: LIST, disputed: LIST, for_a_human: LIST })
const subject = `The question: ${request.question}\n${request.context}`

phase('Advise')
// The advisers must not see one another, and the cross-check needs them all.
const answers = await parallel(
  request.seats.map(({ view, model, cli }) => async () => {
    const prompt = `${subject}\n\nAdvise from one view only: ${view}. Say what you are unsure of. Change no file.`
    const opinion = await agent(prompt, { label: view, model, cli, schema: OPINION })
    return opinion && { view, ...opinion }
  }),
)
const opinions = answers.filter(Boolean)
log(`${opinions.length} of ${answers.length} advisers answered`)
if (opinions.length === 0) throw new Error('no adviser answered')

phase('Cross-check')
const digest = await agent(
  `${subject}

Advisers answered: ${JSON.stringify(opinions)}
Test each one's reasons against the others'. Keep disagreements visible, and list the choices that
only a human can make without making them. Change no file.`,
  { label: 'cross-check', model: 'opus', schema: DIGEST },
)

return { kind: 'advice', note: 'This is advice. It approves nothing.', request_sha256: hash, digest, opinions }
