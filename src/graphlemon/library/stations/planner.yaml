name: planner
description: >
  Sizes the task and writes its artifacts. `scaffold` runs by itself, and only where there is no test
  runner, and `learner` where the commands that rules found fall short. `check_finder` looks for the
  commands of a job that has failed in CI. Then `draw` runs; its drawing picks from the other nodes,
  and gives each a brief. `backlog` divides a backlog into tasks, before any of them starts. The
  factory adds the inputs, the output schemas and its own checks.
nodes:
  - node_id: scaffold
    model: sonnet
    writes: ["*"]
    agent: |
      This repository is empty, or has no test runner that could be found. Before this task is
      planned, give it the least that its tests will need. Do not do the task itself.

      Keep to the stack that the task names or the repository has; failing that, choose a common
      one whose tools are installed here. Add the project file, a .gitignore, an empty package where
      the code will go, and one test that passes. Answer with the two shell lines that, from the root
      of a fresh checkout, install what is needed inside that checkout, and run every test, reporting
      each one (pytest, `unittest -v`, `node --test`, `go test`, `cargo test`, TAP or JUnit XML).
      With nothing to install, leave the first empty. If `repository` already names a command, the
      user chose it: make that one work.

      If there is a runner after all, change nothing and name its commands. If the task has nothing
      that a test could observe, as in a repository of documents, change nothing and leave both empty.
    inputs: {task: inputs.task, repository: inputs.repository}
    regenerate: 2

  - node_id: learner
    model: sonnet
    tools: [Read, Grep, Glob, Bash]
    agent: |
      Changes to this repository will be held to its tests. The `steps` that were read from its files
      fall short, for the reason in `problem`. Find the commands that run its tests as its maintainers
      do: read any CI, README and CONTRIBUTING, have the runner say why tests are skipped, and try
      things in your shell, where the set-up steps have been run already. Your edits are thrown
      away, so a fix must be part of a command.

      Answer with steps, each a line for sh that starts in its `folder` of a fresh checkout:
      - `setup` installs dependencies, inside the checkout or in $GRAPHLEMON_TOOLS, whose bin is on
        PATH and which only set-up can write. It runs once and is kept while the code changes, so
        install the project itself in place, as `pip install -e` does. If you give any, they replace
        all the `setup` steps shown. The root's .venv/bin and node_modules/.bin are on PATH after it.
      - `test` runs all the tests of one part. Each is read by itself from any well-known runner, also
        behind a script of the project's own or a Makefile, and from TAP. Whatever is compiled or
        generated from the source belongs here, before the runner, and so do the variables that it
        needs. Yours replace those shown for the same folder.
      - `check` is a linter, type check or build that its CI runs and that is missing from `steps`.

      You reach package registries and no other host, and cannot install system packages. Any
      `services_running` are started for every command. Never publish, deploy, change a tracked file
      or leave out a failing test. Your steps are run from scratch, and accepted only if more tests
      pass than did before. If none can do that, because the failures are real or this machine lacks
      something, give no steps, and say in `reason` what its owner would have to do.
    inputs: {repository: inputs.repository}
    regenerate: 2

  - node_id: draw
    profile: planner
    skills: [task-planning, requirements]
    agent: |
      Size this task, and either write its short PRD or draw the graph that will plan it. If it
      reports a bug or gives an example, run that first.
      {% if inputs.earlier.prd %}
      The earlier PRD has been built, and the author wants more. Size only what they now ask. The new
      PRD amends the earlier one: keep each requirement that still holds, with its id, and number new
      ones after them. A kept one that tests prove gets the proof `existing_suite` and its `tests`,
      and a `command` stays one. Leave out those that only a review proved, unless this bears on them.
      Mark none of the kept ones `unchanged`, unless there is nothing to do. The earlier acceptance
      tests are ordinary locked tests now, so list those that must change in `superseded_tests`. Give
      `title`, `summary` and `demonstrations` for the new commit alone.
      {% endif %}
    inputs: {task: inputs.task, repository: inputs.repository, earlier_prd: inputs.earlier.prd}
    verify:
      - when: output.size == "small" and output.prd.risk == "high"
        model: sonnet
        role: reviewer
        jury: &prd_jury
          question: &consistent >
            Is this PRD true to the task and any BRD? It fails if it drops or contradicts something
            that they ask for, adds a feature that they do not, contradicts itself or the
            repository, or leaves the interface so open that a tester and a coder could reasonably
            disagree. It fails if meeting it would lose data or break a caller, and you can show how.
            Run the task's example: the PRD fails too if it misstates what happens today,
            or marks as `unchanged` what is not so yet. What the task's author added later overrides
            both, and advice on how to write the code need not be in it.
          perspectives:
            fidelity: Compare it with the task, sentence by sentence.
            testability: Try to write a test for each requirement, and see where you must guess.
            safety: Look for the abuse, data loss or broken caller that it does not rule out.
        inputs: {task: inputs.task, repository: inputs.repository, prd: output.prd}
    regenerate: 2

  - node_id: notes
    profile: planner
    model: haiku
    agent: >
      Colleagues are about to plan this task. Find out for them what the brief asks, and report facts
      with their paths and names. Where it asks what the code does, run it and quote the output. Do
      not design the change.
    inputs: {task: inputs.task, repository: inputs.repository, brief: inputs.briefs.notes}

  - node_id: brd
    profile: planner
    model: sonnet
    tools: [Read, Grep, Glob]
    agent: >
      Write the business requirements of this task in a few sentences each: why it is wanted, for
      whom, and what is out of scope. They keep later agents from building too much or the wrong
      thing. Invent no motive that neither the task nor the repository supports.
    inputs: {task: inputs.task, brief: inputs.briefs.brd}

  - node_id: prd
    profile: planner
    skills: [requirements]
    agent: |
      {% if inputs.feedback %}
      The earlier PRD has come back, for the reasons in the feedback: work from it failed, it could
      not be tested, or the task's author has spoken. The author's latest words override the task
      and the BRD; check anyone else's claim by running the code, which is as it was before any
      change. Give the whole PRD again, changing only what those reasons call for and keeping the
      requirements' ids. A requirement that holds today is `unchanged`, and no other is. If you see
      that all of the task is so already, say that as your instructions describe, and invent no
      work. Never drop or weaken what the author asks for in order to make it pass. If the reasons
      concern only the design, the tests or how to write the code, give it back exactly as it is.
      {% elif inputs.earlier.prd %}
      The earlier PRD has been built, and the author wants more. Amend it: keep each requirement that
      still holds, with its id, and number new ones after them. A kept one that tests prove gets the
      proof `existing_suite` and its `tests`, and a `command` stays one. Leave out those that only a
      review proved, unless this bears on them. Mark none of the kept ones `unchanged`. The earlier
      acceptance tests are ordinary locked tests now. Give `title`, `summary` and `demonstrations` for
      the new commit alone.
      {% else %}
      Write the PRD of this task. If it reports a bug or gives an example, run that first.
      {% endif %}
    inputs:
      task: inputs.task
      brief: inputs.briefs.prd
      repository: inputs.repository
      brd: nodes.brd
      earlier_prd: inputs.earlier.prd
      feedback: inputs.feedback
    verify:
      - when: output.risk != "high"
        model: sonnet
        role: reviewer
        agent: *consistent
        inputs: &prd_evidence
          task: inputs.task
          repository: inputs.repository
          brd: nodes.brd
          prd: output
      - when: output.risk == "high"
        model: sonnet
        role: reviewer
        jury: *prd_jury
        inputs: *prd_evidence
    regenerate: 2

  - node_id: sdd
    profile: planner
    skills: [design]
    agent: |
      {% if inputs.earlier.sdd %}
      The plan has come back, for the reasons in the feedback, and the PRD may have changed. Give
      the whole design again, changing only what those call for, which may be nothing.
      {% else %}
      Design the change that this PRD describes.
      {% endif %}
    inputs:
      task: inputs.task
      brief: inputs.briefs.sdd
      repository: inputs.repository
      prd: nodes.prd
      earlier_sdd: inputs.earlier.sdd
      feedback: inputs.feedback
    verify:
      - when: >
          nodes.prd.risk == "high" or output.modules | map(attribute="writes") | flatten
          | select("match", inputs.repository.risky_paths) | length > 0
        model: sonnet
        role: reviewer
        jury:
          question: >
            This change is risky. Would building this design meet the PRD safely? It fails only for
            a fault that you can name.
          perspectives:
            coverage: Find the module that meets each requirement, and may write the files it needs.
            compatibility: Find today's callers and stored data, and see what the design does to them.
            safety: Look for a way to abuse it, and for what happens when it fails half-way.
        inputs: {task: inputs.task, repository: inputs.repository, prd: nodes.prd, sdd: output}
    regenerate: 2

  - node_id: benchmark
    when: nodes.prd.requirements | selectattr("proof", "eq", "test") | length > 0
    profile: tester
    writes: ["*"]
    agent: |
      {% if inputs.earlier.benchmark %}
      The plan has come back, for the reasons in the feedback, and the PRD may have changed. See
      that the earlier Benchmark tests this PRD exactly. Mend what is wrong, which may be nothing,
      and weaken nothing that is right. The feature is not in your working folder. Answer for the
      whole Benchmark.
      {% else %}
      Write the Benchmark for this PRD.
      {% endif %}
    inputs:
      task: inputs.task
      brief: inputs.briefs.benchmark
      repository: inputs.repository
      prd: nodes.prd
      earlier_benchmark: inputs.earlier.benchmark
      feedback: inputs.feedback
    regenerate: 2

  - node_id: backlog
    profile: planner
    skills: [backlog-planning]
    tools: [Read, Grep, Glob]
    agent: |
      {% if inputs.backlog.is_one_task %}
      This backlog is one task, which stays whole. Read the code that it concerns, and answer with
      `questions` alone, each `about` part 1. If it is clear enough to build, ask none.
      {% else %}
      Plan this backlog. Its parts are the author's task: they say what to build, and you build none
      of it yourself.
      {% if inputs.backlog.repository_is_empty %}

      The repository is empty. List every task, and put all others after the first, directly or not.
      Title the first by the behaviour that it delivers, like any other. A project file and a test
      runner are laid for it automatically, from the stack that its text names. So it must also
      deliver the first real behaviour, with what the others share: the entry point, the core data and
      its storage. In `conventions`, name the language, a common test runner, the package and its
      layout, keeping to any that the author names. Choose a layout in which each later task adds
      files of its own, and changes as few shared lines as can be.
      {% endif %}
      {% endif %}
    inputs: {backlog: inputs.backlog}
    regenerate: 2

  - node_id: check_finder
    model: sonnet
    tools: [Read, Grep, Glob, Bash]
    agent: |
      This branch passed our tests and checks, and then failed in its CI. For each of the
      `failed_jobs`, find the commands that show its failure here. Read the repository's CI files,
      and try things in your shell. Mend nothing: your edits are thrown away.

      You choose commands and write none. `file` must exist at the commit `base`, and each of
      `commands` must be one of these, in the order in which they run:
      - for a CI file, a whole command of it, exactly as it stands there. Include one that installs
        a tool that is missing here;
      - for a Makefile, a justfile or a package.json in `folder`: `make TARGET`, `just RECIPE` or
        `npm run SCRIPT`;
      - for a script: `./PATH`, or `sh`, `bash`, `python3`, `node` or `ruby` and its path, with no
        arguments.

      They are run in a fresh checkout, after `setup_command`, and accepted only if one fails on this branch and does not fail in
      that way at `base`. Every later task is then held to it. Leave a job out if its failure needs
      another system, a secret or a service, or comes and goes.
    inputs: {logs: inputs.task, repository: inputs.repository}
    regenerate: 2
