name: review
description: Reviews your changes, as deeply as their size and risk ask, and verifies each finding.

inputs:
  base:
    description: The branch or commit to compare with. By default, the repository's default branch.
    type: string
    default: ""
  intent:
    description: What the change is meant to do, or what to look at. Commit subjects are read anyway.
    type: string
    default: ""
  small:
    description: The most changed lines that can get the quick review.
    type: integer
    minimum: 0
    default: 200
  risky:
    description: Globs, with commas between, of files that always get the deep review.
    type: string
    default: "*auth*, *secur*, *crypt*, *payment*, *billing*, *migration*, .github/, Dockerfile"
  skip:
    description: Globs, with commas between, of files that are not worth reading.
    type: string
    default: "*.lock, *-lock.json, *-lock.yaml, go.sum, *.min.js, *.min.css, *.map, *.snap"
  max_parts:
    description: The most parts of 60,000 characters to review. The rest is listed as unreviewed.
    type: integer
    minimum: 1
    default: 10
  model:
    description: The model of the reviewers and jurors.
    type: string
    default: sonnet

nodes:
  # Prints the commit where the work forked off, its name for people, and the subfolder.
  - node_id: base
    env: {BASE: "{{ inputs.base }}"}
    run: |
      exists() { git rev-parse --verify --quiet --end-of-options "$1^{commit}"; }
      folder=$(git rev-parse --show-prefix) || exit
      if [ -z "$BASE" ]; then
        for BASE in "$(git symbolic-ref --quiet --short refs/remotes/origin/HEAD)" \
          origin/main origin/master main master trunk develop HEAD
        do exists "$BASE" >/dev/null && break; done
      fi
      commit=$(exists "$BASE") || {
        printf "There is no commit '%s'. Give a branch, tag or commit as --input base=REF.\n" "$BASE"
        exit 1
      }
      git merge-base "$commit" HEAD || {
        printf "'%s' shares no history with HEAD. In a shallow clone, fetch more of it.\n" "$BASE"
        exit 1
      }
      printf '%s\n%s\n' "$BASE" "$folder"

  - node_id: log
    run: [git, log, --no-show-signature, --format=%s, --max-count=50, "{{ nodes.base.lines[0] }}..HEAD", --]

  # New files are marked in a copy of the index, so that the user's own stays as it is.
  # The options undo whatever their git settings would do to the format.
  - node_id: diff
    env: {FORK: "{{ nodes.base.lines[0] }}"}
    run: |
      scratch=$(mktemp -d) || exit
      trap 'rm -rf "$scratch"' EXIT
      cp -p "$(git rev-parse --git-path index)" "$scratch/index"
      export GIT_INDEX_FILE="$scratch/index"
      git -c core.splitIndex=false add --intent-to-add --ignore-errors . || [ $? = 1 ] || exit 1
      git -c core.bigFileThreshold=1m -c core.quotePath=false -c diff.suppressBlankEmpty=false \
        diff --no-color --no-ext-diff --no-textconv --src-prefix=a/ --dst-prefix=b/ \
        --submodule=short --relative --find-renames --unified=5 "$FORK" -- >"$scratch/diff" || exit
      if [ $(wc -c <"$scratch/diff") -gt 4000000 ]; then
        echo "The diff is over 4 MB. Ignore generated files in .gitignore, give a nearer"
        echo "--input base=REF, or run from a subfolder. Its largest folders:"
        git diff --dirstat=lines,10 --relative "$FORK" --
        exit 1
      fi
      cat "$scratch/diff"

  - node_id: globs
    value: >-
      {'risky': inputs.risky | split(',') | map('trim'),
       'skip': inputs.skip | split(',') | map('trim')}

  - node_id: patches
    value: nodes.diff.stdout | patches(50000)

  - node_id: readable
    value: nodes.patches | rejectattr('binary') | rejectattr('file', 'match', nodes.globs.skip)

  # Risky files come first, so that they are never the ones that max_parts leaves out.
  - node_id: change
    value: >-
      {'files': nodes.readable | map(attribute='file') | unique,
       'lines': nodes.readable | sum(attribute='lines'),
       'risky': nodes.readable | map(attribute='file') | select('match', nodes.globs.risky) | unique,
       'parts': (nodes.readable | selectattr('file', 'match', nodes.globs.risky)
                 + nodes.readable | rejectattr('file', 'match', nodes.globs.risky)) | pack(60000)}

  - node_id: triage
    when: nodes.change.parts | length == 1 and nodes.change.lines <= inputs.small and nodes.change.risky is empty
    model: haiku
    tools: []
    on_error: continue
    inputs:
      diff: nodes.change.parts[0] | join(attribute='text')
    agent: |
      Decide how much review this small change needs. Do not review it: ask what would happen if it
      held a mistake.

      The risk is `high` if it touches who may do what, secrets, money, the handling of untrusted
      input, stored data or its format, concurrency, an interface that others depend on, or how the
      software is built and shipped; or if it removes a check or weakens a test. It is `low` if a
      mistake would be local, easy to see and easy to undo. If you cannot tell, say `high`.
    output_schema:
      type: object
      required: [reason, risk]
      properties:
        reason: {type: string, description: One sentence.}
        risk: {enum: [low, high]}

  - node_id: route
    value: >-
      {'depth': 'none', 'why': 'nothing to read'} if nodes.change.files is empty
      else {'depth': 'deep', 'why': 'it touches ' ~ nodes.change.risky[:3] | join(', ')} if nodes.change.risky
      else {'depth': 'deep', 'why': 'the triage failed'} if failures.triage
      else {'depth': 'deep', 'why': 'it is large'} if nodes.triage is none
      else {'depth': 'quick' if nodes.triage.risk == 'low' else 'deep', 'why': nodes.triage.reason}

  - node_id: lenses
    value:
      quick:
        - >-
          You are the only reviewer, so cover it all: wrong results, unhandled failures, security,
          and callers or stored data that the change breaks.
      deep:
        - >-
          Yours is correctness: wrong results, boundaries, empty and missing values, error paths,
          resources that leak, races. Walk concrete inputs through the new code. Colleagues cover
          security and compatibility.
        - >-
          Yours is security: untrusted input that reaches a query, shell, path, page or parser;
          missing or weakened checks of identity and permission; secrets that are exposed.
          Colleagues cover correctness and compatibility.
        - >-
          Yours is what the change breaks elsewhere: callers of what was renamed, removed or given a
          new meaning; stored data, settings and interfaces from before; tests that were weakened or
          cannot fail. Search for the users of everything that changed. Colleagues cover the new
          code's own correctness and security.
      none: []

  - node_id: passes
    value: nodes.change.parts[:inputs.max_parts] | product(nodes.lenses[nodes.route.depth])

  - node_id: review
    for_each: nodes.passes
    on_error: continue
    model: "{{ inputs.model }}"
    inputs:
      intent: inputs.intent
      commits: nodes.log.stdout
      all_changed_files: nodes.change.files[:300] | join('\n')
      diff: item[0] | join(attribute='text') | truncate(200000, true, '\n[cut short; read the file]')
    agent: |
      Review this change before it is merged. Your job is to catch what would hurt a user or wake
      someone up, and to waste none of the author's time on anything else.

      {{ item[1] }}

      The diff may be one part of a larger change. Your working folder holds all the files as they
      are after it, so read around each hunk, and follow calls out and callers in: most real defects
      are in how new code meets old. Check a suspicion before you report it; the guard that you miss
      is often one function up.

      Report a defect only if this change causes it or makes it worse, and you can name the input or
      sequence of events that shows it. Leave out style, naming, what a linter or compiler would say,
      and wishes for more tests. Give each cause once, and at most the ten worst. Many changes have
      no defect, and then an empty list is the right answer. Jurors will try to refute each finding
      from your words alone. If one rests on something that you could not see, say what.
    output_schema:
      type: array
      items:
        type: object
        required: [file, line, title, scenario, fix, kind, severity]
        properties:
          file: {type: string, description: The path as the diff gives it, without a/ or b/.}
          line: {type: integer, description: In the file as it is now.}
          title: {type: string, description: The defect in one line.}
          scenario: {type: string, description: "What triggers it, what happens, and what should."}
          fix: {type: string, description: The smallest change that mends it.}
          kind: {enum: [logic, failure_handling, concurrency, security, compatibility, performance, test]}
          severity:
            enum: [blocker, major, minor]
            description: >-
              blocker: loses data, opens a hole or breaks the main path. major: wrong in a case that
              will come up. minor: wrong in a rare or harmless one.

  - node_id: judged
    for_each: nodes.review | compact | flatten | sort(attribute='severity,file,line') | unique(attribute='file,line,kind')
    graph:
      nodes:
        - node_id: jury
          on_error: continue
          model: "{{ inputs.model }}"
          inputs:
            finding: item
            intent: inputs.intent
            diff: nodes.readable | selectattr('file', 'eq', item.file) | join(attribute='text') | truncate(60000, true)
          jury:
            question: |
              A reviewer says that this change has a defect. Your working folder holds the files as
              they are after the change. Is the finding real? It is `real` if the code does what the
              finding says, that is wrong, and the change caused it or made it worse. It is a
              `false_alarm` if it cannot happen, is intended, was there before, or is only taste.
            categories: [real, false_alarm]
            perspectives:
              trace: Walk the scenario through the code line by line. Does it end as the finding says?
              guards: Look for what prevents it, in callers, types, validation and the framework.
              intent: Read the tests, the docs and the old code. Is this behaviour wrong, and is it new?
      result: >-
        item | combine({'verdict': nodes.jury.category, 'judgments': nodes.jury.judgments}
                       if nodes.jury else {'verdict': 'unjudged', 'judgments': []})

  - node_id: outcome
    value: >-
      {'base': nodes.base.lines[1],
       'depth': nodes.route.depth,
       'findings': nodes.judged | selectattr('verdict', 'eq', 'real'),
       'unverified': nodes.judged | selectattr('verdict', 'in', ['inconclusive', 'unjudged']),
       'dismissed': nodes.judged | selectattr('verdict', 'eq', 'false_alarm'),
       'skipped': nodes.patches | map(attribute='file') | unique | reject('in', nodes.change.files),
       'unreviewed': (nodes.change.parts[inputs.max_parts:]
                      + nodes.passes | zip(nodes.review) | selectattr('1', 'none') | map(attribute='0.0'))
                     | flatten | map(attribute='file') | unique}

  - node_id: report
    text: |
      {% if nodes.route.depth == 'none' -%}
      Nothing to review against {{ nodes.base.lines[1] }}. To compare with something else: --input base=HEAD~1
      {% else -%}
      Review against {{ nodes.base.lines[1] }}. Files: {{ nodes.change.files | length }}. Changed lines: {{ nodes.change.lines }}.
      Depth: {{ nodes.route.depth }} ({{ nodes.route.why }})
      Findings: {{ nodes.outcome.findings | length }} confirmed, {{ nodes.outcome.unverified | length }} unverified, {{ nodes.outcome.dismissed | length }} dismissed by a jury. No code was run.
      {% endif -%}
      {% if nodes.base.lines[1] == 'HEAD' and not inputs.base -%}
      No default branch was found, so only uncommitted changes count. Name one with --input base=REF.
      {% endif -%}
      {% if nodes.base.lines[2] -%}
      Only changes under {{ nodes.base.lines[2] }} count. Run from the repository's root for all.
      {% endif -%}
      {% for one in nodes.outcome.findings + nodes.outcome.unverified %}
      ## {{ one.severity }}{{ '' if one.verdict == 'real' else ', UNVERIFIED' }}: {{ one.title }}
      {{ one.file }}:{{ one.line }}

      {{ one.scenario }}

      Fix: {{ one.fix }}
      {% for vote in one.judgments if vote.category != 'real' -%}
      A juror disagrees: {{ vote.detail }}
      {% endfor -%}
      {% endfor -%}
      {% if nodes.outcome.unreviewed %}
      ## Files not fully reviewed: {{ nodes.outcome.unreviewed | length }}
      A reviewer failed on these, or they lie beyond max_parts ({{ inputs.max_parts }} of {{ nodes.change.parts | length }}):
      {{ nodes.outcome.unreviewed | join(', ') | truncate(2000) }}
      {% endif -%}
      {% if nodes.outcome.skipped %}
      Skipped as generated, binary or over 1 MB: {{ nodes.outcome.skipped | join(', ') | truncate(1000) }}
      {% endif -%}

result: >-
  {'report': nodes.report, 'complete': nodes.outcome.unreviewed is empty and nodes.outcome.unverified is empty}
  | combine(nodes.outcome)
