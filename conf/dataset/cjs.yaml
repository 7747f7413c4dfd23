# Credit: StatLib; Fernando Camacho (Ontario Hydro Technologies), Canadian Journal of Statistics,
# Sept. 1995.
# For non-commercial use only.
# In the original data, the target is 1 iff TR == PP_333_20g/L.
openml: 1024
shape: [2796, 34]
positive_share: 0.2432
