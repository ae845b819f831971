name: validator
description: >
  The four gates, which the engine runs, and then the review. It works on the Coder's commit with the
  Benchmark added. A gate that gives no result has failed.
inputs:
  task: {type: string}
  prd: {type: object}
  benchmark: {type: [object, "null"]}
  base: {type: string}
  code: {type: string, description: The Coder's commit.}
  diff: {type: string}
  risky: {type: boolean}
  reviewed: {type: boolean, description: True after a clean merge of a change that has passed.}
nodes:
  - node_id: acceptance
    call: graphlemon.factory.gates.acceptance:acceptance_gate
    inputs: {prd: inputs.prd, benchmark: inputs.benchmark}

  - node_id: suite
    call: graphlemon.factory.gates.suite:suite_gate
    inputs: {prd: inputs.prd, benchmark: inputs.benchmark, acceptance: nodes.acceptance}

  - node_id: guard
    call: graphlemon.factory.gates.locks:guard_gate
    inputs: {prd: inputs.prd, code: inputs.code, suite: nodes.suite}

  - node_id: checks
    call: graphlemon.factory.gates.checks:checks_gate
    inputs: {code: inputs.code}

  - node_id: gates_passed
    value: >
      "failed" not in
      [nodes.acceptance.status, nodes.suite.status, nodes.guard.status, nodes.checks.status]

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
