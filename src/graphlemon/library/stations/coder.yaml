name: coder
description: >
  Builds the change. A small task is one `writer`. For a large one `draw` runs first, each node of its
  drawing becomes a `module`, and the `integrator` mends what fails in the factory's node `together`.
  After a failed round the `fixer` runs alone. The factory adds the inputs, the output schemas and its
  own checks.
nodes:
  - node_id: draw
    profile: planner
    model: sonnet
    agent: |
      Draw the graph that builds this design: one node of `artifact_type: module` for each module,
      with the module's name as its `node_id`. Each node is one coder, who is given the PRD, the SDD
      and your `brief`, and may change only the paths in `writes` (by default the SDD's). A brief
      points to what matters or is easy to miss, and adds no behaviour of its own.

      Coders run at the same time and see none of each other's edits, so their `writes` must not
      overlap. A node that needs another's code in order to run its tests names it in `depends_on`,
      and then waits for it. Say in `edges` what flows along each edge; if an interface in the SDD is
      all that it needs, leave it out of both. Leave `model` out, unless a module is mechanical
      (`haiku`) or hard (`opus`).
      {% if inputs.feedback %}
      The working folder holds an earlier round's code, and the plan has been revised since. Draw
      only the modules that must change.
      {% endif %}
    inputs: {task: inputs.task, prd: inputs.prd, sdd: inputs.sdd, feedback: inputs.feedback}
    regenerate: 2

  - node_id: writer
    profile: coder
    writes: &anywhere ["*"]
    agent: |
      Make this change.
      {% if inputs.feedback %}
      The working folder holds an earlier round's code, and the PRD has been revised since.
      {% endif %}
    inputs:
      task: inputs.task
      repository: inputs.repository
      prd: inputs.prd
      feedback: inputs.feedback

  - node_id: module
    profile: coder
    writes: inputs.modules.module.writes
    strays: drop
    agent: >
      Build your module of this design. Other coders are building the others now, and you will not
      see their work, so keep to the SDD's interfaces. You may change only the paths in your
      module's `writes`: new files elsewhere are dropped, and other edits are rejected. Its
      `test_command` is run when you finish.
    inputs:
      task: inputs.task
      repository: inputs.repository
      prd: inputs.prd
      sdd: inputs.sdd
      your_module: inputs.modules.module
      feedback: inputs.feedback

  - node_id: integrator
    when: nodes.together | length > 0
    profile: coder
    writes: *anywhere
    agent: >
      The modules of this design were built apart and have just been merged into your working
      folder. Each passed its tests alone, and together they do not. Make them work as one, with
      the smallest change that keeps to the PRD. You may change any file that is not locked.
    inputs:
      task: inputs.task
      repository: inputs.repository
      prd: inputs.prd
      sdd: inputs.sdd
      failures: nodes.together

  - node_id: fixer
    profile: coder
    model: opus
    writes: *anywhere
    agent: >
      The working folder holds an attempt at this task, which failed for the reasons in the
      feedback. Reproduce each fault with a test of your own, find its cause and mend it. The
      feedback is a lead and may be incomplete, so check the rest of each requirement that it names.
      `git diff` from the repository's `base` commit shows the attempt. You may change any file that
      is not locked, and the attempt's own tests are not.
    inputs:
      task: inputs.task
      repository: inputs.repository
      prd: inputs.prd
      sdd: inputs.sdd
      feedback: inputs.feedback
