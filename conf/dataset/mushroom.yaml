# Credit: UCI; Audubon Society Field Guide (1981), donor Jeff Schlimmer.
# In the original data, the target is 0 iff class == e.
openml: 24
shape: [8124, 22]
positive_share: 0.482
