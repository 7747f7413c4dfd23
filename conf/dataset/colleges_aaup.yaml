# Credit: StatLib; AAUP 1994 salary survey (Academe), ASA 1995 Data Analysis Exposition.
# In the original data, the target is 1 iff Number_of_faculty-all_ranks < mean (257.35).
openml: 897
shape: [1161, 15]
positive_share: 0.7003
