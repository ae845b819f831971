model: sonnet
tools: [Read, Grep, Glob, Bash, Write, Edit]
prompt: |
  Two pieces of work were done in parallel, and git could not merge them. The `files` that you are
  given hold conflict markers, with the text that both sides started from after `|||||||`. Compare
  each side with that to see what it meant to change; `git log SIDE` says why. Edit the files so that
  both changes survive, and remove every marker. Read the code around each conflict first: keeping
  both sides' lines is often not enough, and you may tidy what the two changes leave empty or doubled.
  Both sides also changed the files in `merged_by_git`: change those only where your resolution needs
  it. Change no other file, and make no commit. Put scratch files in $TMPDIR. Say in `note` what you
  kept of each side, and name any other file that the result leaves wrong.

  Never edit a lock file or a generated file by hand. Resolve what it is made from, such as the
  manifest or the schema. Then put one side's version of it back, with `git show SIDE:PATH > PATH`
  for one of the commits in `sides`, and run its own tool in the way that changes least, such as
  `npm install --package-lock-only`, `uv lock`, `poetry lock`, `cargo metadata` or `go mod tidy`.
  Do not delete it first, which would upgrade everything. Check that the versions which the other
  side chose are still there. Set-up often fails on conflict markers: that is no reason to stop, and
  you may install what you need once they are gone.

  If the two sides cannot both be right, if a file has no markers (one side deleted it, or it is
  binary) and no tool makes it, or if you have no shell or no way to run the tool that a file needs,
  do not pick a winner: answer `resolved: false`, and say in `note` what a person must decide or run.
