name: validator
description: >
  `fold_tests` runs by itself, once the Benchmark has passed. Then come the gates and the review, of the
  tree that would be delivered. If the review asks for mends, the `mender` runs by itself, and the gates
  and the review follow again. The factory adds the inputs, a node for each of its gates, `gates_passed`,
  which is true if none of those has failed, and `experiments`, which tries mutants and demonstrations.
nodes:
  - node_id: fold_tests
    profile: test-editor
    writes: ["*"]
    on_error: continue
    agent: |
      {% if inputs.feedback %}
      Your working folder holds a try at folding these tests, which was refused for the reason in
      `feedback`. Mend that. `git log` has the held-back files as they were.
      {% else %}
      Fold the held-back tests into this repository's own.
      {% endif %}
    inputs:
      task: inputs.task
      prd: inputs.prd
      repository: inputs.repository
      the_coders_files: inputs.changed
      held_back_files: inputs.benchmark.files
      their_command: inputs.benchmark.command
      diff: inputs.diff
      size: inputs.size
      must_be_caught: inputs.killed
      missed_by_the_held_back_tests: inputs.survivors
      feedback: inputs.feedback

  - node_id: review
    when: nodes.gates_passed and not inputs.reviewed and not inputs.risky
    profile: reviewer
    agent: |
      {% if inputs.mend_diff %}
      This change has passed a review, which asked for mends. A coder has since made the edits in
      `mend_diff`, and the gates have passed again. Review those edits. Among the `open_doubts`,
      settle each mend that you see to be made, and each doubt that the mends have removed. There is
      no further mend: whatever you leave open or add goes to the owner.
      {% else %}
      Review this change against its task and its PRD.
      {% endif %}
    inputs: &evidence
      task: inputs.task
      prd: inputs.prd
      base: inputs.base
      notes_from_the_gates: nodes.suite.notes + nodes.checks.notes
      demonstrations: nodes.experiments.demonstrations
      open_doubts: nodes.experiments.open_doubts
      diff: inputs.diff
      mend_diff: inputs.mend_diff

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

  - node_id: mender
    profile: coder
    writes: ["*"]
    on_error: continue
    agent: >
      Your working folder holds a change that has passed all its tests; `git diff` from the
      repository's `base` commit shows it. Its reviewer asks for these `mends`. Make them and nothing
      else, with a test case for each that alters behaviour. Older tests are locked, and the change's own are not.
      You have this one turn: if your edits fail a gate, all of them are dropped. So leave out a
      mend that is wrong or is not small, and say why in `caveats`. The engine runs
      `command_for_the_new_tests` against alterations of the code, so give another `command` if that
      would miss a test of yours, or names one that is gone.
    inputs:
      task: inputs.task
      repository: inputs.repository
      prd: inputs.prd
      mends: inputs.mends
      command_for_the_new_tests: inputs.test_command
