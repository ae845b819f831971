# Every kind and modifier, with nothing for the checker to remark on.
name: everything
description: Reviews a change, mends what is real, and asks before it ends.
isolate: true
inputs:
  base: {type: string, default: main}
  depth: {enum: [quick, deep], default: quick}
nodes:
  - node_id: changed
    run: [git, diff, --name-only, "{{ inputs.base }}"]
    env: {RUN: "{{ run.id }}"}
    ok_codes: [0, 1]
    timeout: 1m30s
  - node_id: findings
    for_each: nodes.changed.lines | reject('match', '*.md')
    concurrency: 4
    on_error: continue
    agent: |
      List the defects in {{ item }}, café or not.
      {% if previous %}Leave out: {{ seen }}{% endif %}
    model: "{{ 'opus' if inputs.depth == 'deep' else 'haiku' }}"
    effort: low
    skills: [review]
    tools: [Read]
    repeat:
      until_dry: {items: output, key: [file, claim]}
      max_rounds: 5
    output_schema:
      type: array
      items:
        type: object
        required: [file, claim]
        properties: {file: {type: string}, claim: {type: string}}
  - node_id: judged
    for_each: nodes.findings | compact | flatten
    jury:
      question: "Is this defect in {{ item.file }} real? {{ item.claim }}"
      categories: [real, false_alarm]
      perspectives:
        correctness: Trace the code path.
        security: {brief: Look for a way to abuse it., model: opus, profile: coder}
  - node_id: mended
    for_each: nodes.judged | selectattr('category', 'eq', 'real') | groupby('item.file')
    inputs: {file: "item[0]"}
    graph:
      nodes:
        - node_id: fix
          agent: "Mend {{ inputs.file }} {{ angle }}, as of {{ inputs.base }}. {{ rejection }}"
          writes: ["{{ inputs.file }}"]
          strays: drop
          best_of: {angles: [simply, thoroughly], criteria: The smaller diff., judges: 2}
          regenerate: 2
          verify:
            - run: make test
            - value: output | length > 0
            - when: inputs.depth == 'deep'
              jury: {question: "Is this done? {{ output }}", jurors: 3}
      result: nodes.fix.winner
  - node_id: count
    call: helpers:count
    inputs: {fixes: nodes.mended}
    input_schema: {type: object}
    retries: 1
  - node_id: tidy-up
    when: nodes.count > 0
    plan: Tidy up after the fixes.
    writes: nodes.changed.lines
    repeat: {until: round == 2, max_rounds: 2, on_limit: continue}
  - node_id: 承認
    depends_on: [tidy-up]
    ask: Keep {{ nodes.count }} fixes?
  - node_id: note
    value: nodes.承認.note
result: "{'note': nodes.note, 'tidied': nodes['tidy-up']}"
