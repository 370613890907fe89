# A Writer, a Reviewer and a RiskAuditor, on this computer and with no key:
#
#   groupchat run examples/team.yaml "Announce: Notely, a note app, launches on 3 March."
#
# The small local model can answer only narrow questions, so each reviewer gets one, with
# examples of the answer. For a capable model, `groupchat init --model ...` writes a plainer team.
schema_version: 1
model: local

x-reviewer: &reviewer
  view: launch_notice.py:only_the_draft
  temperature: 0
  max_tokens: 60

agents:
  - name: Writer
    instructions: Use only the given facts, in plain words. Reply with the announcement only.
    cue: {python: "launch_notice.py:revise"}
    view: {only: Writer} # It would echo the reviews. Its cue passes on what they ask for.
    temperature: 0

  - name: Reviewer
    <<: *reviewer
    instructions: An announcement must thank the reader.
    cue: Does this draft say thank you?
    examples:
      - prompt: |-
          Draft: Snapo edits photos. Thank you.

          Does this draft say thank you?
        reply: |-
          Yes, "Thank you."
          APPROVED
      - prompt: |-
          Draft: Fitly is a running app. It launches on 5 May.

          Does this draft say thank you?
        reply: |-
          No. Add "Thank you."
          REVISE
      - prompt: |-
          Draft: Tunely plays music offline. It starts on 9 June.

          Does this draft say thank you?
        reply: |-
          No. Add "Thank you."
          REVISE
      - prompt: |-
          Draft: Mailo sorts email. We thank our testers.

          Does this draft say thank you?
        reply: |-
          Yes, "We thank our testers."
          APPROVED

  - name: RiskAuditor
    <<: *reviewer
    instructions: An announcement must invite questions.
    cue: Does the word "questions" appear in this draft?
    examples:
      - prompt: |-
          Draft: Snapo edits photos. Questions are welcome.

          Does the word "questions" appear in this draft?
        reply: |-
          Yes, "Questions are welcome."
          APPROVED
      - prompt: |-
          Draft: Fitly is a running app. It launches on 5 May.

          Does the word "questions" appear in this draft?
        reply: |-
          No. Add "Questions are welcome."
          REVISE
      - prompt: |-
          Draft: Tunely plays music offline. It starts on 9 June.

          Does the word "questions" appear in this draft?
        reply: |-
          No. Add "Questions are welcome."
          REVISE
      - prompt: |-
          Draft: Mailo sorts email. Send us your questions.

          Does the word "questions" appear in this draft?
        reply: |-
          Yes, "Send us your questions."
          APPROVED

termination:
  - approved: {times: 2, instruct: false}
  - stalled # More rounds no longer help.
  - max_turns: 12
  - token_budget: 300000 # Room for four rounds on a document of 3,000 words.
