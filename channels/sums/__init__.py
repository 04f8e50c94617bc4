"""The tail of a sum of independent scores, which is the error of a soft vote.

Scores are signed so that a positive sum is an error. `gaussian` gives the law of one Gaussian
input's score, `groups` makes copies and discrete inputs, `inversion` integrates their transform
along one line, `anchors` finishes that integral where it converges slowly, and `search` splits the
sum into `cases` where one line would lose digits.
"""
