name: Reviewer
description: Checks the facts.
instructions_file: ../prompts/reviewer.md
output_type: review
temperature: 0.2
view: {window: 4}
