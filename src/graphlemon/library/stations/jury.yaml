name: jury
description: >
  `root_cause` traces a failed round to the artifact at fault. `amendment` runs by itself, and only if
  that is a skill.
nodes:
  - node_id: root_cause
    model: sonnet
    skills: [root-cause]
    jury:
      question: |
        What is the root cause of this failure? Your working folder holds the code that failed, with
        any acceptance tests.

        {{ inputs.evidence }}
      categories: [code_defect, test_defect, requirement_gap, skill_defect, environment]
      perspectives:
        correctness: >
          Start from the failure. Run it, and trace it through the code and the test to the line
          that is wrong.
        requirement_completeness: >
          Start from the task. Check that the PRD says all of it and says it exactly, and that the
          failing check demands only what the PRD says.
        skill_defect: |
          Start from how the work was done. See whether the agents' standing instructions, below,
          led them wrong in this repository, or whether they had what they needed and slipped.
          {% for name in inputs.skills | keys %}

          <skill name="{{ name }}">
          {{ inputs.skills[name] }}
          </skill>
          {% endfor %}

  - node_id: amendment
    profile: planner
    agent: >
      A jury found that an agent failed because one of its skills, the standing instructions below,
      is wrong or incomplete for this repository. Choose that skill, and write a short addition
      that would have prevented the failure. It is appended to the skill and may be kept for later
      tasks, so state a rule with its reason, and not this task's answer. It must not loosen any
      check.
    inputs: {verdict: inputs.evidence, skills: inputs.skills}
