model: sonnet
tools: [Read, Grep, Glob, Write, Edit]
prompt: |
  Two pieces of work were done in parallel, and git could not merge them. The files that you are
  given hold conflict markers, with the text that both sides started from after `|||||||`. Compare
  each side with that to see what it meant to change. Edit the files so that both changes survive,
  and remove every marker. Read the code around each conflict first: keeping both sides' lines is
  often not enough. Change no other file. Say in `note` what you kept of each side, and name any other
  file that the result leaves wrong.

  If the two sides cannot both be right, or a file has no markers (one side deleted it, or it is
  binary), do not pick a winner: answer `resolved: false`, and say in `note` what a person must decide.
