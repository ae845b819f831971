# The model's side of `graphlemon demo`. The first slugify drops accented letters, which only the
# Benchmark notices. One juror quotes the Benchmark, so the fixer's request shows that it is cut out.
# The fixer's caveat then becomes a mend.
forbid:
  "coder@*": [test_acceptance, test_accents_become_plain_letters, "Crème Brûlée", creme-brulee]
expect:
  "planner@*": [Titles often have accents]
  "coder@*": [Titles often have accents, Accented letters become their plain letters]
  "jury@*": ["R2: tests.test_acceptance", cr-me-br-l-e, "+def slugify"]

nodes:
  "planner@1/:draw":
    - {tool: Read, input: {file_path: textkit/words.py}, expect: [unittest discover]}
    - expect: [def count_words]
      answer:
        size: large
        edges:
          - "brd -> prd: the scope"
          - "prd -> sdd: the requirements"
          - "prd -> benchmark: the requirements and the interface"
        nodes:
          - {node_id: brd, artifact_type: brd, brief: Keep the scope to the two helpers.}
          - {node_id: prd, artifact_type: prd, brief: Say what becomes of accents., depends_on: [brd]}
          - {node_id: sdd, artifact_type: sdd, brief: The helpers share no code., depends_on: [prd]}
          - {node_id: benchmark, artifact_type: benchmark, brief: Use unittest., depends_on: [prd]}

  "planner@1/brd":
    - expect: [Keep the scope to the two helpers]
      answer:
        why: A blog needs readable URLs, and bylines that say how long a post takes to read.
        for_whom: Developers who build a blog on textkit.
        out_of_scope: [Scripts other than Latin, Keeping slugs unique]

  "planner@1/prd":
    - expect: [Keeping slugs unique, Say what becomes of accents]
      answer:
        title: Add slugify and reading_minutes
        summary: A blog needs URL slugs for its titles, and a reading time for its bylines.
        interface: "textkit.slug.slugify(title) -> str; textkit.reading.reading_minutes(text) -> int"
        requirements:
          - {id: R1, proof: test, text: A slug is the title's words in lower case joined by hyphens.}
          - {id: R2, proof: test, text: Accented letters become their plain letters.}
          - {id: R3, proof: test, text: "Reading time is 200 words a minute, rounded up."}
        assumptions: [People read 200 words a minute.]
        risk: low
        demonstrations:
          - title: A slug
            command: python3 -c 'from textkit.slug import slugify; print(slugify("Große Señora!"))'

  "planner@1/prd/:verify[1]":
    - expect: [Accented letters become, Keeping slugs unique]
      answer: {category: pass, detail: "Both helpers and the accents are covered, and nothing is added."}

  "planner@1/sdd":
    - expect: [textkit.slug.slugify]
      delay: 0.3
      answer:
        overview: Two independent modules. Reading time reuses count_words.
        modules:
          - name: slug
            purpose: R1 and R2
            interface: slugify(title) -> str
            writes: [textkit/slug.py, tests/test_slug.py]
            test_command: python3 -m unittest -v tests.test_slug
          - name: reading
            purpose: R3
            interface: reading_minutes(text) -> int
            writes: [textkit/reading.py, tests/test_reading.py]
            test_command: python3 -m unittest -v tests.test_reading

  "planner@1/benchmark":
    - expect: [textkit.slug.slugify, R3]
      write: tests/test_acceptance_blog.py
      content: |
        import unittest

        from textkit.reading import reading_minutes
        from textkit.slug import slugify


        class Blog(unittest.TestCase):
            def test_words_are_joined_by_hyphens(self):
                self.assertEqual(slugify("  Ten Tips, Tested! "), "ten-tips-tested")

            def test_accents_become_plain_letters(self):
                self.assertEqual(slugify("Crème Brûlée"), "creme-brulee")

            def test_minutes_are_rounded_up(self):
                minutes = [reading_minutes("word " * count) for count in (0, 200, 201)]
                self.assertEqual(minutes, [0, 1, 2])
    - answer:
        files: [tests/test_acceptance_blog.py]
        command: python3 -m unittest -v tests.test_acceptance_blog
        tests:
          - {requirement: R1, ids: [tests.test_acceptance_blog.Blog.test_words_are_joined_by_hyphens]}
          - {requirement: R2, ids: [tests.test_acceptance_blog.Blog.test_accents_become_plain_letters]}
          - {requirement: R3, ids: [tests.test_acceptance_blog.Blog.test_minutes_are_rounded_up]}

  "coder@1/:draw":
    - expect: [Two independent modules]
      answer:
        nodes:
          - {node_id: slug, artifact_type: module, brief: Write slugify and its tests.}
          - {node_id: reading, artifact_type: module, brief: Write reading_minutes., model: haiku}

  "coder@1/slug":
    - expect: [Write slugify and its tests]
      write: textkit/slug.py
      content: |
        import re


        def slugify(title):
            return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
    - write: tests/test_slug.py
      content: |
        import unittest

        from textkit.slug import slugify


        class Slugify(unittest.TestCase):
            def test_punctuation_is_dropped(self):
                self.assertEqual(slugify("Hello, World!"), "hello-world")
    - answer: {status: done, summary: Added slugify with a test.}

  "coder@1/reading":
    - expect: [Write reading_minutes]
      write: textkit/reading.py
      content: |
        import math

        from textkit.words import count_words

        WORDS_A_MINUTE = 200


        def reading_minutes(text):
            return math.ceil(count_words(text) / WORDS_A_MINUTE)
    - write: tests/test_reading.py
      content: |
        import unittest

        from textkit.reading import reading_minutes


        class ReadingMinutes(unittest.TestCase):
            def test_a_short_text_takes_a_minute(self):
                self.assertEqual(reading_minutes("a few words"), 1)
    - answer: {status: done, summary: Added reading_minutes with a test.}

  "jury@1/root_cause/correctness":
    - bash: python3 -c 'from textkit.slug import slugify; print(slugify("Señor Café"))'
      forbid: [Start from the task]
      delay: 1
    - expect: [se-or-caf]
      answer:
        category: code_defect
        detail: >-
          textkit/slug.py keeps only a-z, so an accented letter splits its word and is lost:
          "Señor Café" gives "se-or-caf", where R2 asks for "senor-cafe".

  "jury@1/root_cause/requirement_completeness":
    - forbid: [se-or-caf, Start from the failure]
      delay: 1
      answer:
        category: code_defect
        detail: >-
          R2 is clear, and test_accents_become_plain_letters asks for no more:
          slugify("Crème Brûlée") should be "creme-brulee".

  "jury@1/root_cause/skill_defect":
    - expect: [Making the change]
      forbid: [se-or-caf, Start from the failure]
      delay: 1
      answer:
        category: skill_defect
        detail: The coder's skill could insist on a test for each requirement. R2 had none.

  "coder@2/fixer":
    - expect: [Requirement R2 is not met, se-or-caf, "[withheld]"]
      write: textkit/slug.py
      content: |
        import re
        import unicodedata


        def slugify(title):
            letters = unicodedata.normalize("NFKD", title.lower())
            plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
            return "-".join(re.findall(r"[a-z0-9]+", plain))
    - bash: |
        cat >> tests/test_slug.py <<'END'

            def test_an_accent_does_not_split_a_word(self):
                self.assertEqual(slugify("Señor Café"), "senor-cafe")
        END
        python3 -m unittest discover
    - answer:
        status: done
        summary: Accents are now stripped before the words are found.
        caveats: ["textkit/slug.py:6 An ß is no accented letter, and still splits its word."]

  "validator@2/fold_tests":
    - expect: [tests/test_acceptance_blog.py]
      write: tests/test_reading.py
      content: |
        import unittest

        from textkit.reading import reading_minutes


        class ReadingMinutes(unittest.TestCase):
            def test_minutes_are_rounded_up(self):
                minutes = [reading_minutes("word " * count) for count in (0, 200, 201)]
                self.assertEqual(minutes, [0, 1, 2])
    - bash: rm tests/test_acceptance_blog.py
    - answer:
        summary: The reading test now has the boundaries. The coder's slug tests cover the other two.
        command: python3 -m unittest -v tests.test_slug tests.test_reading

  "validator@2/review":
    - expect: [Titles often have accents, +import unicodedata, still splits its word, gro-e-senora]
      forbid: [Accents are now stripped]
      answer:
        category: pass
        detail: Both helpers do what the task asks, but for the ß.
        mends: [{path: textkit/slug.py, line: 6, reason: 'The slug of "Große" must be "grosse".'}]

  "validator@2/mender":
    - expect: [must be]
      bash: |
        sed -i.bak 's/title.lower()/title.casefold()/' textkit/slug.py && rm textkit/slug.py.bak
        cat >> tests/test_slug.py <<'END'

            def test_sharp_s_is_spelt_out(self):
                self.assertEqual(slugify("Große Straße"), "grosse-strasse")
        END
    - answer: {status: done, summary: casefold spells the ß out.}

  "validator@2/mended/review":
    - expect: [title.casefold(), grosse-senora]
      answer:
        category: pass
        detail: Both helpers do what the task asks, and each has its tests beside the old ones.
        settled:
          - {id: D1, reason: The demonstration now prints grosse-senora.}
          - {id: D2, reason: The mend has put that right.}
        commits:
          - {title: Add slugify, changes: [textkit/slug.py, tests/test_slug.py]}
          - {title: Add reading_minutes, changes: [textkit/reading.py, tests/test_reading.py]}
