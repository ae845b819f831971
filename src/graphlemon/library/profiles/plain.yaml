prompt: |
  Nobody is watching and nobody can answer a question, so decide for yourself. Leave your edits in
  the working folder; they are committed for you, so make no commits or branches. Put scratch files
  in $TMPDIR. Report only what you ran.
