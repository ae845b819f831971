name: bug-hunt
description: Hunts for bugs in rounds until nothing new turns up, then tries to reproduce each one.
isolate: true # Gives the agents a shell, in worktrees whose changes are dropped.

inputs:
  focus:
    description: Where to look or what for, in your own words.
    type: string
    default: The whole repository, starting with the code that most depends on being right.
  model:
    description: The model of all its agents.
    type: string
    default: sonnet

nodes:
  - node_id: hunt
    repeat:
      until_dry: {key: [file, line], rounds: 2}
      max_rounds: 5
    graph:
      nodes:
        - node_id: finder
          for_each:
            - >-
              Inputs. Take each function that matters and try the empty, the huge, the negative, the
              duplicate, the non-ASCII and the exact boundary.
            - >-
              Failure and time. Ask what is left behind when a step fails halfway, runs twice, or
              runs at once with another: swallowed errors, leaks, stale state, races.
            - >-
              Broken promises. Compare what docs, names, types and callers expect with what the code
              does, and compare code paths that should agree with each other.
          on_error: continue
          model: "{{ inputs.model }}"
          inputs:
            focus: inputs.focus
            already_found: seen | map(attribute='file') | zip(seen | map(attribute='line'), seen | map(attribute='title')) | map('join', ':') | join('\n')
          agent: |
            Find bugs in this repository that its maintainers would want to mend: wrong results,
            crashes, lost data, hangs. Keep to the focus. Colleagues are looking in other ways; yours:

            {{ item }}

            This is round {{ round }}. Do not report again what is already found, not even at another
            line or in other words.
            {%- if round > 1 %} Earlier rounds took the obvious places, so go to files and paths that
            they would have passed over, and look for relatives of what they found.{% endif %}

            You have a shell and a copy of the repository that will be thrown away, so try a suspicion
            out when that is quick. Report a bug only if you can name a trigger that real use could
            produce, and say why the result is wrong. Style, missing features and imagined misuse are
            not bugs. Give each cause once, and at most your five worst. Someone else will try to
            reproduce each from your words alone.

            The hunt ends when the finders come back empty, so an empty list is a useful answer and a
            padded one costs another round.
          output_schema:
            type: array
            items:
              type: object
              required: [file, line, title, trigger, severity]
              properties:
                file: {type: string, description: Relative to the repository's root.}
                line: {type: integer, description: The line that would have to change.}
                title: {type: string, description: The bug in one line.}
                trigger: {type: string, description: "The input or steps, what happens, and what should."}
                severity:
                  enum: [blocker, major, minor]
                  description: >-
                    blocker: loses data or breaks the main path. major: wrong in a case that will
                    come up. minor: wrong in a rare or harmless one.
      result: nodes.finder | compact | flatten

  - node_id: tried
    for_each: nodes.hunt | sort(attribute='severity,file,line')
    graph:
      nodes:
        - node_id: reproduce
          on_error: continue
          model: "{{ inputs.model }}"
          inputs: {suspicion: item}
          agent: |
            A colleague suspects this bug. Settle it by running the code, so that the maintainers get
            either a reproduction or one false alarm fewer. This copy of the repository will be thrown
            away; add whatever scripts you need, but leave the code under suspicion as it is.

            Write the smallest script or test that drives the real code the way a real caller could,
            and run it. A copy of the logic, or a mock of the part in question, proves nothing.

            - `reproduced`: you saw it go wrong, and docs, tests or callers show that it is wrong
              rather than intended. An import error or a missing tool is not the bug.
            - `refuted`: the trigger works correctly, cannot occur in real use, or is intended.
            - `unclear`: you could not run it, or not bring about the conditions. Say what stopped you
              and what reading the code suggests. Prefer this to a guess.
          output_schema:
            type: object
            required: [reproduction, evidence, fix, verdict]
            properties:
              reproduction: {type: string, description: "Shell commands that work from the root of a fresh checkout, with any script inline."}
              evidence: {type: string, description: "What it printed, and why that settles it or does not."}
              fix: {type: string, description: "The smallest change that would mend it, if it is real."}
              verdict: {enum: [reproduced, refuted, unclear]}
      result: >-
        item | combine(nodes.reproduce
                       or {'verdict': 'untried', 'reproduction': '', 'fix': '', 'evidence': failures.reproduce[0].error})

  # A loop that reaches max_rounds lists its own path among its failures.
  - node_id: outcome
    value: >-
      {'findings': nodes.tried | selectattr('verdict', 'eq', 'reproduced'),
       'unverified': nodes.tried | selectattr('verdict', 'in', ['unclear', 'untried']),
       'dismissed': nodes.tried | selectattr('verdict', 'eq', 'refuted'),
       'dry': failures.hunt | selectattr('path', 'endswith', 'hunt') is empty}

  - node_id: report
    text: |
      Bug hunt at {{ run.base[:12] }}: {{ nodes.outcome.findings | length }} reproduced, {{ nodes.outcome.unverified | length }} unverified, {{ nodes.outcome.dismissed | length }} refuted.
      {% if nodes.outcome.dry -%}
      It ran dry: two whole rounds in a row found nothing new.
      {% else -%}
      It did NOT run dry in five rounds, so expect more. A narrower --input focus=… gets further.
      {% endif -%}
      {% for one in nodes.outcome.findings + nodes.outcome.unverified %}
      ## {{ one.severity }}{{ '' if one.verdict == 'reproduced' else ', UNVERIFIED' }}: {{ one.title }}
      {{ one.file }}:{{ one.line }}

      {{ one.trigger }}
      {% if one.reproduction %}
      {{ one.reproduction | trim | indent(4, true) }}
      {% endif %}
      Evidence: {{ one.evidence }}
      {% if one.fix -%}
      Fix: {{ one.fix }}
      {% endif -%}
      {% endfor -%}

result: >-
  {'report': nodes.report, 'complete': nodes.outcome.dry and nodes.outcome.unverified is empty}
  | combine(nodes.outcome)
