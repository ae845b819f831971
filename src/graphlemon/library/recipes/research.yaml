name: research
description: Answers a question from your files and the web, with three sceptics on every claim.

inputs:
  question:
    description: What you want to know, and what the answer is for.
    type: string
    pattern: '\S'
  sources:
    description: Where to look. With `files`, no agent gets a web tool.
    enum: [both, files, web]
    default: both
  breadth:
    description: The most lines of inquiry. Each yields up to four claims.
    type: integer
    minimum: 1
    maximum: 12
    default: 3
  model:
    description: The model of all its agents but the one that checks quotations.
    type: string
    default: sonnet

nodes:
  - node_id: plan
    model: "{{ inputs.model }}"
    tools: [Glob]
    inputs: {question: inputs.question}
    agent: |
      Split this question into at most {{ inputs.breadth }} lines of inquiry, each for a researcher
      who works alone. Use fewer if the question is narrow. Together they must settle it, and they
      must not overlap. If it takes something for granted, or has an obvious answer, let one of them
      look for evidence against that. Do not answer it yourself.

      {% if inputs.sources == 'both' -%}
      Each researcher gets either the `files` in your working folder or the `web`, never both. Choose
      `files` only if the question is about them; a look at their names will tell.
      {%- else -%}
      The only source is `{{ inputs.sources }}`.
      {%- endif %}
    output_schema:
      type: array
      minItems: 1
      items:
        type: object
        required: [inquiry, source]
        properties:
          inquiry: {type: string, description: "A question that stands alone, and what would settle it."}
          source: {enum: [files, web]}

  # No agent holds both kinds of tool, so a web page cannot have one read a file and send it off.
  - node_id: inquiries
    for_each: nodes.plan[:inputs.breadth]
    on_error: continue
    inputs:
      web: (item.source if inputs.sources == 'both' else inputs.sources) == 'web'
    graph:
      nodes:
        - &researcher
          node_id: in_files
          when: not inputs.web
          tools: [Read, Grep, Glob]
          model: "{{ inputs.model }}"
          inputs: {question: inputs.question, your_inquiry: item.inquiry}
          agent: |
            Research your inquiry {{ 'on the web' if inputs.web else 'in the files of your working folder' }}.
            It is one part of the question; colleagues have the others.

            Go to primary sources: the code rather than its comments, the specification, paper or
            release note rather than a post about it. Open what you cite. What you remember and what
            a search snippet says are leads, not evidence. Look for what would contradict you.

            Bring back the claims that matter most to the question, four at most. Each is one fact
            that stands alone, says no more than its source does, and names the version or date if it
            depends on one. Sceptics will open each source and look for your quotation. If you found
            nothing, or your tools failed, give no claims and say so under `gaps`.
          output_schema:
            type: object
            required: [claims, gaps]
            properties:
              claims:
                type: array
                maxItems: 4
                items:
                  type: object
                  required: [claim, source, quote]
                  properties:
                    claim: {type: string}
                    source: {type: string, description: "A URL, or file:line."}
                    quote: {type: string, description: "The few lines that support it, word for word."}
              gaps: {type: string, description: What you could not find out; empty if nothing.}

        - <<: *researcher
          node_id: on_web
          when: inputs.web
          tools: [WebSearch, WebFetch]

        - node_id: found
          value: coalesce(nodes.in_files, nodes.on_web)

        - node_id: claims
          for_each: nodes.found.claims
          graph:
            nodes:
              - &sceptics
                node_id: in_files
                when: not inputs.web
                tools: [Read, Grep, Glob]
                model: "{{ inputs.model }}"
                on_error: continue
                inputs: {claim: item}
                jury:
                  question: |
                    A researcher makes this claim, and someone will act on it. Try to knock it down.
                    Whatever your perspective, open the source first. Vote `holds` only if you saw the
                    evidence yourself and it survived; `refuted` if the source does not say this or
                    better evidence contradicts it; `unsupported` if you could not check.
                  categories: [holds, refuted, unsupported]
                  perspectives:
                    quotation:
                      model: haiku
                      brief: Is the quotation really in the source, and does it mean the same in context?
                    contradiction: Search elsewhere for something that contradicts or supersedes it.
                    overreach: Does the claim say more than the evidence, in scope, cause or certainty?

              - <<: *sceptics
                node_id: on_web
                when: inputs.web
                tools: [WebSearch, WebFetch]

              - node_id: jury
                value: "coalesce(nodes.in_files, nodes.on_web, {'category': 'unjudged', 'judgments': []})"
            result: >-
              item | combine({'verdict': nodes.jury.category,
                              'objections': nodes.jury.judgments | rejectattr('category', 'eq', 'holds') | map(attribute='detail')})
      result: "{'claims': nodes.claims, 'gaps': nodes.found.gaps}"

  - node_id: claims
    value: nodes.inquiries | compact | map(attribute='claims') | flatten

  - node_id: outcome
    value: >-
      {'claims': nodes.claims | selectattr('verdict', 'eq', 'holds'),
       'unverified': nodes.claims | rejectattr('verdict', 'in', ['holds', 'refuted']),
       'dismissed': nodes.claims | selectattr('verdict', 'eq', 'refuted'),
       'gaps': nodes.inquiries | compact | map(attribute='gaps') | select,
       'unresearched': nodes.plan[:inputs.breadth] | zip(nodes.inquiries) | selectattr('1', 'none') | map(attribute='0.inquiry')}

  # It is shown only the claims that held, so that no other can slip into the answer.
  - node_id: answer
    when: nodes.outcome.claims is not empty
    model: "{{ inputs.model }}"
    tools: []
    inputs:
      question: inputs.question
      numbered_claims: range(1, nodes.outcome.claims | length + 1) | zip(nodes.outcome.claims)
      gaps: nodes.outcome.gaps + nodes.outcome.unresearched
    agent: |
      Answer the question for a busy reader who will act on what you say. The claims have survived
      sceptics, and they are all that you know: add no fact from memory.

      Lead with the answer in a sentence or two, then give the reasons. Cite claims by number, as
      [1]; the list is printed below your text, so do not repeat it. Say when you infer rather than
      cite, when claims conflict, and when an objection to a claim matters. If the claims do not
      settle the question, say that first, and what would. Write plain Markdown, under 400 words.

  - node_id: report
    text: |
      {{ nodes.answer or 'No answer: no claim survived the sceptics.' }}
      {% for title, claims in [['Claims that held', nodes.outcome.claims], ['UNVERIFIED, and not used', nodes.outcome.unverified], ['Refuted', nodes.outcome.dismissed]] if claims %}
      ## {{ title }}
      {% for one in claims -%}
      {{ '[' ~ loop.index ~ ']' if one.verdict == 'holds' else '-' }} {{ one.claim }} ({{ one.source }})
      {% for objection in one.objections[:1] -%}
      {{ '    ' }}Objection: {{ objection | truncate(400) }}
      {% endfor -%}
      {% endfor -%}
      {% endfor -%}
      {% if nodes.outcome.gaps or nodes.outcome.unresearched %}
      ## Still open
      {% for gap in nodes.outcome.gaps -%}
      - {{ gap }}
      {% endfor -%}
      {% for inquiry in nodes.outcome.unresearched -%}
      - The researcher failed: {{ inquiry }}
      {% endfor -%}
      {% endif -%}

result: >-
  {'report': nodes.report, 'answer': nodes.answer,
   'complete': nodes.answer is not none and nodes.outcome.unverified is empty and nodes.outcome.unresearched is empty}
  | combine(nodes.outcome)
