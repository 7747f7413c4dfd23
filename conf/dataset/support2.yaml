# Owner: SUPPORT study, Knaus et al. 1995; F. Harrell, Vanderbilt (hbiostat.org/data).
# Licence: not stated.
# Source: support2.csv in the GitHub repository sarahmercaldo/MissingDataAndPrediction, at commit
#   ed39fc87fc8e7aa1584d4a693b536b0a6c4272dc.
# Preparation: the last column, `target`, is hospdead. Dropped: the row number, death, slos, d.time,
#   charges, totcst, totmcst, avtisst, sps, aps, surv2m, surv6m, prg2m, prg6m, dnr, dnrday, sfdm2.
#   The file has 9,105 rows and 30 features, and a gap is an empty cell.
loader:
  _target_: missfit.study.run.supplied.supplied_table
  name: support2
  sha256: '64b57dd5d552f57eb3b87f061c305fd3446a436b6787b10af4303924625e8d4c'
task: binary
