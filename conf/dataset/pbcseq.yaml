# Credit: StatLib; Mayo Clinic PBC follow-up (Murtaugh et al.; Fleming and Harrington 1991).
# In the original data, the target is 1 iff histologic_stage_of_disease < mean (3.2653).
openml: 802
shape: [1945, 17]
positive_share: 0.5003
