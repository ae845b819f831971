name: validator
description: >
  The review, of the Coder's commit with the Benchmark added. The factory adds the inputs, a node for
  each of its gates, and `gates_passed`, which is true if none of those has failed.
nodes:
  - node_id: review
    when: nodes.gates_passed and not inputs.reviewed and not inputs.risky
    profile: reviewer
    agent: Review this change against its task and its PRD.
    inputs: &evidence
      task: inputs.task
      prd: inputs.prd
      base: inputs.base
      notes_from_the_gates: nodes.suite.notes + nodes.checks.notes
      diff: inputs.diff

  - node_id: review_jury
    when: nodes.gates_passed and not inputs.reviewed and inputs.risky
    profile: reviewer
    jury:
      question: This change is risky. Review it against its task and its PRD.
      perspectives:
        correctness: Trace each requirement through the code.
        security: Look for a way to abuse it, or to lose data through it.
        compatibility: Find what calls or stores the things that it changes, and see what breaks.
    inputs: *evidence
