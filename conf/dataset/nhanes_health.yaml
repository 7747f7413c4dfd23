# Owner: US CDC/NCHS; R. Pruim (NHANES package).
# Licence: GPL>=2 (package); US public data.
# Source: data/NHANESraw.rda in the GitHub repository cran/NHANES, at commit
#   0d8e4c9f9bd0fc2e4737cb60165d29de8a3eb5aa.
# Preparation: the last column, `target`, is HealthGen. The level None became NoDays. Dropped: ID,
#   WTINT2YR, WTMEC2YR, SDMVPSU, SDMVSTRA. The file has 12,449 rows and 68 features, and a gap is an
#   empty cell.
loader:
  _target_: missfit.study.run.supplied.supplied_table
  name: nhanes_health
  sha256: 'b271069d2b8fd7f9780fb099c3074e2bfec4e497fb7bf47bcdead368356430f2'
task: multiclass
