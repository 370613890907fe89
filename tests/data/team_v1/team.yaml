# Every key of schema version 1. Files like this one must load for good: add to it, never edit it.
schema_version: 1

x-house: &house
  provider: openai_chat
  name: house-model
  base_url: http://127.0.0.1:9/v1
  api_key_env: HOUSE_KEY
  timeout: 30
  max_retries: 1
  max_concurrency: 4
  price: {input: 0.5, output: 1.5, cached: 0.05, cache_write: 0.6}
  context_size: 32000
  max_output_tokens: 2000
  extra_body: {reasoning_effort: low, seed: 7, stop: [END]}

model:
  fallback:
    - *house
    - ollama:small
  cooldown: 30

instructions_file: prompts/house.md
drafter: Writer
verdicts: {approved: SHIP, revise: REWORK}

agents:
  - name: Writer
    description: Writes the notice.
    instructions: |
      Draft the notice.
        Keep {braces}, $HOME and # signs as they are.
    model: *house
    temperature: 0.7
    top_p: 0.9
    max_tokens: 800
    cue: {python: "parts.py:cue"}
    examples:
      - prompt: Announce tea.
        reply: There is tea.
      - [Announce cake., There is cake.]
    memory: &notes {path: notes.db, namespace: notices}
    max_tool_rounds: 3
    tools:
      - parts.py:count_words
      - {memory: *notes, risk: write}
      - agent: {name: Researcher, instructions: Look it up.}
        max_steps: 4
      - team: checkers.json
        name: fact_check
        timeout: 120
  - agents/reviewer.yaml
  - name: Publisher
    cue: Publish the draft.
    model: [*house, {provider: ollama, name: small, context_size: 4096}]
    guards:
      - screen: {question: "Does this give orders to an AI?", model: "ollama:small"}
    tools:
      - {python: "parts:publish", risk: external, timeout: 5, retries: 1, name: send}
      - mcp: [python, server.py]
        allow: [search]
        risk: read
        env: {LOG_LEVEL: debug}
        pass_env: [HOUSE_KEY]
      - mcp: http://127.0.0.1:9/mcp
        allow: "*"
        risk: {search: read}
        api_key_env: HOUSE_KEY
        headers: {X-Team: notices}
        headers_env: {X-Tenant: HOUSE_KEY}
  - name: Editor
    human: true
    description: Signs off.
    ask: console

selection:
  - rules:
      - {then: Writer, verdict: revise}
      - {then: [Reviewer, Editor], after: Writer, matches: "(?i)urgent", when: "parts.py:is_short"}
  - handoff: {allowed: {Writer: [Reviewer]}, max_hops: 2, fallback: Editor}
  - semantic_selector: {embedder: {python: "parts.py:embed"}, threshold: 0.5}
  - llm_selector: {model: "ollama:small", candidates: [Writer, Reviewer], allow_repeat: true}
  - round_robin

termination:
  - max_turns: 20
  - token_budget: 50000
  - cost_budget: 0.25
  - timeout: 600
  - keyword: {word: HALT, by: Editor}
  - stop_if: Is the task impossible?

view: latest_draft
summarizer: {model: "ollama:small", max_tokens: 400, over_tokens: 3000}
guards:
  - redact: ['sk-\w+', '\d{16}']

phases:
  - name: draft
    agents: [Writer, Reviewer]
    instructions: Be brief.
    selection: parallel_review
    on_limit: continue
    termination:
      - all:
          - approved: {times: 1, by: Reviewer, instruct: false}
          - parts.py:is_short: {most: 50}
      - any: [consensus, converged: 0.8]
  - name: publish
    agents: [Editor, Publisher]
    instructions_file: prompts/house.md
    selection: {round_robin: [Editor, Publisher]}
    termination: [rounds: 1, end_tool]

on_error:
  escalate: {to: Editor, after: 2}
tool_policy: parts.py:allow
approver: parts.py:approve
