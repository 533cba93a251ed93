description: Improve code in ways that no number measures. The tests must pass, then graders score the change.
append: [review]
stages:
  review:
    # A lead of one point is a tie, so a target of 10 could not be reached from a 9.
    target: 8
    rubric: |
      Grade how far the change takes the repository towards the goal, as a demanding maintainer would. Size earns
      nothing: moved code, restated comments and abstractions with one user count against it.

      0: no change, no real gain, or behaviour changed that the goal does not ask to change.
      3: a real gain, on a small part of what the goal asks.
      6: most of what the goal asks, with flaws that you would want mended before merging.
      8: all of it, with minor flaws.
      10: all of it, and you would merge it as it is.

      In your reason, name the most valuable thing that is still to do.
