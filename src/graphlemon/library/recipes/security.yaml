name: security
description: Sweeps the code for vulnerabilities, and has a jury try to refute each one.

inputs:
  paths:
    description: Globs, with commas between, of the files to sweep.
    type: string
    default: "*"
  skip:
    description: Globs, with commas between, of files to leave out.
    type: string
    default: "*.lock, *-lock.json, *-lock.yaml, go.sum, *.min.js, *.map, *.svg, *.md, *.rst, node_modules/, vendor/, .venv/"
  context:
    description: What the code cannot tell, such as how it is deployed and whom it trusts.
    type: string
    default: ""
  max_files:
    description: The most files to sweep, the most exposed first. The rest is listed as unswept.
    type: integer
    minimum: 1
    default: 200
  model:
    description: The model of all its agents.
    type: string
    default: sonnet

nodes:
  # Every text file that is not ignored, committed or not, in a repository or not.
  - node_id: listing
    run: [git, grep, --no-index, --exclude-standard, --no-color, --no-full-name, -Ilz, -e, ""]
    ok_codes: [0, 1]

  - node_id: files
    value: >-
      nodes.listing.stdout | split('\0') | select
      | select('match', inputs.paths | split(',') | map('trim'))
      | reject('match', inputs.skip | split(',') | map('trim'))

  - node_id: survey
    when: nodes.files is not empty
    model: "{{ inputs.model }}"
    inputs:
      owner_says: inputs.context
      files: nodes.files | join('\n') | truncate(40000, true, '\n[and more]')
    agent: |
      Several auditors are about to read these files for vulnerabilities, a few files each. None will
      see the whole, so write the page that they all need first. Skim the README, the entry points,
      the routing and the deployment files; leave the audit itself to them.

      Say what the software is and how it runs, who can send it input and who is trusted, what is
      worth protecting, and which defences are applied centrally (middleware, escaping, query
      builders), with their files. What is trusted matters as much as what is not: a command-line
      tool that runs its own user's command has no injection. Where the code does not tell, state
      your assumption. Keep it under 400 words.

      There may not be time for every file, so also name the most exposed ones.
    output_schema:
      type: object
      required: [threat_model, exposed]
      properties:
        threat_model: {type: string}
        exposed:
          type: array
          items: {type: string}
          description: Globs as in .gitignore, of files that handle untrusted input, identity or secrets.

  - node_id: ordered
    value: >-
      nodes.files | select('match', nodes.survey.exposed) + nodes.files | reject('match', nodes.survey.exposed)
      if nodes.survey else []

  - node_id: batches
    value: nodes.ordered[:inputs.max_files] | batch(12)

  - node_id: sweep
    for_each: nodes.batches
    on_error: continue
    model: "{{ inputs.model }}"
    inputs:
      threat_model: nodes.survey.threat_model if nodes.survey else ''
      owner_says: inputs.context
      your_files: item
    agent: |
      Audit your files for their owner, who wants to mend what an attacker could really use.
      Colleagues have the other files. Read each of yours, and follow the data into any other.

      Work from source to sink: where does something that an attacker controls come in, and where
      does it end up? Look for injection into queries, shells, templates and pages; missing checks of
      identity, permission or ownership; path traversal and forged requests; unsafe deserialisation;
      misused cryptography; live secrets in the source; and CI or deployment settings that hand out
      privileges.

      A finding names the attacker, the way in, the path to the flaw and what they gain. Without
      those it is a hardening tip: leave it out, along with flaws in test fixtures and guesses about
      dependency versions. No findings is a good answer for sound code. Never copy a secret into your
      answer: its place is enough. Jurors will try to refute each finding from your words alone.

      List under `unread` any of your files that you did not read through, so that nobody takes it
      for clean.
    output_schema:
      type: object
      required: [findings, unread]
      properties:
        findings:
          type: array
          items:
            type: object
            required: [file, line, title, attack, fix, kind, severity]
            properties:
              file: {type: string, description: "Where the flaw is, relative to the working folder."}
              line: {type: integer}
              title: {type: string, description: The flaw in one line.}
              attack: {type: string, description: "Who, by which way in, through which files and lines, to what gain."}
              fix: {type: string, description: The smallest change that closes it.}
              kind: {enum: [injection, access_control, traversal, request_forgery, deserialisation, cryptography, secret, configuration, memory, other]}
              severity:
                enum: [critical, high, moderate]
                description: >-
                  critical: a stranger runs code or takes all data. high: gains another's data or
                  rights. moderate: needs unusual conditions, or gains little.
        unread: {type: array, items: {type: string}}

  - node_id: judged
    for_each: >-
      nodes.sweep | compact | map(attribute='findings') | flatten
      | sort(attribute='severity,file,line') | unique(attribute='file,line,kind')
    graph:
      nodes:
        - node_id: jury
          on_error: continue
          model: "{{ inputs.model }}"
          inputs:
            finding: item
            threat_model: nodes.survey.threat_model if nodes.survey else ''
            owner_says: inputs.context
          jury:
            question: |
              An auditor reports this vulnerability in the code in your working folder. Many such
              reports are false, so try to refute it. It is `real` only if someone who is not trusted
              can reach the flaw, nothing on the way stops them, and they gain something. Otherwise
              it is a `false_alarm`. The threat model is another agent's reading: the code outranks
              it. Never copy a secret into your answer.
            categories: [real, false_alarm]
            perspectives:
              reach: Start at the entry points. Can an attacker get here, and do they control the data?
              defences: Start at the flaw and work back. Does validation, escaping or the framework stop it?
              impact: Suppose that the attack works. What does the attacker have that they had not before?
      result: >-
        item | combine({'verdict': nodes.jury.category, 'judgments': nodes.jury.judgments}
                       if nodes.jury else {'verdict': 'unjudged', 'judgments': []})

  - node_id: unswept
    value: >-
      (nodes.ordered[inputs.max_files:]
       + nodes.batches | zip(nodes.sweep) | selectattr('1', 'none') | map(attribute='0') | flatten
       + nodes.sweep | compact | map(attribute='unread') | flatten) | unique

  - node_id: outcome
    value: >-
      {'findings': nodes.judged | selectattr('verdict', 'eq', 'real'),
       'unverified': nodes.judged | selectattr('verdict', 'in', ['inconclusive', 'unjudged']),
       'dismissed': nodes.judged | selectattr('verdict', 'eq', 'false_alarm'),
       'swept': nodes.batches | flatten | reject('in', nodes.unswept),
       'unswept': nodes.unswept,
       'threat_model': nodes.survey.threat_model if nodes.survey else none}

  - node_id: report
    text: |
      {% if nodes.files is empty -%}
      Nothing was swept: no text file matches paths={{ inputs.paths }} and is not skipped.
      {% else -%}
      Security sweep. Files read: {{ nodes.outcome.swept | length }} of {{ nodes.files | length }}.
      Findings: {{ nodes.outcome.findings | length }} confirmed, {{ nodes.outcome.unverified | length }} unverified, {{ nodes.outcome.dismissed | length }} dismissed by a jury.
      No attack was run, and dependencies were not checked.
      {% for one in nodes.outcome.findings + nodes.outcome.unverified %}
      ## {{ one.severity }}{{ '' if one.verdict == 'real' else ', UNVERIFIED' }}: {{ one.title }}
      {{ one.file }}:{{ one.line }}

      {{ one.attack }}

      Fix: {{ one.fix }}
      {% for vote in one.judgments if vote.category != 'real' -%}
      A juror disagrees: {{ vote.detail }}
      {% endfor -%}
      {% endfor -%}
      {% if nodes.unswept %}
      ## Not swept
      An auditor failed or left them unread, or they lie beyond max_files ({{ inputs.max_files }}):
      {{ nodes.unswept | join(', ') | truncate(2000) }}
      {% endif %}
      ## The threat model that was assumed
      {{ nodes.outcome.threat_model }}
      {% endif -%}

result: >-
  {'report': nodes.report,
   'complete': nodes.files is not empty and nodes.unswept is empty and nodes.outcome.unverified is empty}
  | combine(nodes.outcome)
